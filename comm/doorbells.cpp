#include "comm/doorbells.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <string>

namespace tw::comm {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

template <class T>
std::vector<T> gather_on_host(Cluster& cluster, const T& mine) {
  std::vector<T> all;
  for (const Bytes& bytes : cluster.gather_on_host(std::as_bytes(std::span{&mine, 1}))) {
    std::memcpy(&all.emplace_back(), bytes.data(), sizeof(T));
  }
  return all;
}

/// Null on failure.
void* map_shared(const std::string& name, std::size_t bytes) {
  const int descriptor = shm_open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return nullptr;
  void* const memory = posix_fallocate(descriptor, 0, static_cast<off_t>(bytes)) == 0
                           ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                           : MAP_FAILED;
  close(descriptor);
  return memory != MAP_FAILED ? memory : nullptr;
}

/// In shared memory, with a futex to sleep on.
class HostDoorbells final : public Doorbells {
 public:
  HostDoorbells(std::span<Bell> mapped, std::vector<Bell*> bell_of_rank, int rank)
      : Doorbells(std::move(bell_of_rank), rank), mapped_(mapped) {}
  ~HostDoorbells() override { munmap(mapped_.data(), mapped_.size_bytes()); }

  void nap(std::int64_t most_ns) override {
    const timespec most{most_ns / 1'000'000'000, most_ns % 1'000'000'000};
    syscall(SYS_futex, &own().rung, FUTEX_WAIT, 0, &most, nullptr, 0);
    own().rung.exchange(0, std::memory_order_acquire);
  }

 private:
  void ring(Bell& bell) override {
    // Release and acquire: the thread that wakes finds the packet.
    if (bell.rung.exchange(1, std::memory_order_release) == 0)
      syscall(SYS_futex, &bell.rung, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }

  std::span<Bell> mapped_;
};

}  // namespace

std::unique_ptr<Doorbells> Doorbells::join(Cluster& cluster) {
  struct Neighbour {
    std::uint64_t rank;
    std::uint64_t nonce;
  };
  std::random_device random;
  const auto neighbours = gather_on_host(
      cluster, Neighbour{static_cast<std::uint64_t>(cluster.rank()), std::uint64_t{random()} << 32 | random()});
  const std::string name = "/timewarp-" + std::to_string(neighbours.front().nonce);

  const std::size_t bytes = neighbours.size() * sizeof(Bell);
  auto* const bells = neighbours.size() > 1 ? static_cast<Bell*>(map_shared(name, bytes)) : nullptr;
  std::unique_ptr<Doorbells> doorbells;
  if (bells != nullptr) {
    std::vector<Bell*> bell_of_rank(static_cast<std::size_t>(cluster.size()));
    for (std::size_t i = 0; i < neighbours.size(); ++i) bell_of_rank[neighbours[i].rank] = bells + i;
    doorbells =
        std::make_unique<HostDoorbells>(std::span{bells, neighbours.size()}, std::move(bell_of_rank), cluster.rank());
  }
  const auto mapped = gather_on_host(cluster, doorbells ? 1 : 0);
  shm_unlink(name.c_str());
  return std::ranges::count(mapped, 0) == 0 ? std::move(doorbells) : nullptr;
}

Doorbells::Doorbells(std::vector<Bell*> bell_of_rank, int rank)
    : bell_of_rank_(std::move(bell_of_rank)),
      own_(*bell_of_rank_[static_cast<std::size_t>(rank)]),
      reach_all_(std::ranges::count(bell_of_rank_, static_cast<Bell*>(nullptr)) == 0) {}

void Doorbells::watch(double timestamp) {
  const bool first = own_.watchers.fetch_add(1, kRelaxed) == 0;
  if (first || own_.latest.load(kRelaxed) < timestamp) own_.latest.store(timestamp, kRelaxed);
}

void Doorbells::unwatch() { own_.watchers.fetch_sub(1, kRelaxed); }

void Doorbells::ring_if_watched(int rank, double timestamp) {
  Bell* const bell = bell_of_rank_[static_cast<std::size_t>(rank)];
  if (bell != nullptr && bell->watchers.load(kRelaxed) != 0 && timestamp <= bell->latest.load(kRelaxed)) ring(*bell);
}

}  // namespace tw::comm
