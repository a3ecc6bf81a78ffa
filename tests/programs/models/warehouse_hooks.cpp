// Large states that are written in every way a tracker could miss, beside small LPs that share pages.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numeric>
#include <tw/tw.hpp>
#include <vector>

namespace {

struct Order {
  std::uint64_t code;
};

struct Setup {
  int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
  tw::Counter checksum;
};

std::uint64_t fold(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ value) * 0x9e3779b97f4a7c15 + (hash >> 29);
}

void pass_on(tw::Context& ctx, std::uint64_t code) {
  ctx.send(static_cast<tw::LpId>(ctx.random().below(ctx.lp_count())), ctx.random().exponential(1), Order{code});
}

template <std::size_t kShelves>
class Warehouse {
 public:
  using Events = tw::Events<Order>;

  Warehouse(tw::Context& ctx, const Setup& setup) : setup_(setup), stream_(ctx.random_stream(1)) {
    for (int order = 0; order < 4; ++order) pass_on(ctx, ctx.self());
  }

  void on(tw::Context& ctx, const Order& order) {
    const std::uint64_t code = fold(order.code, stream_.poisson(50) + shelves_[stream_.below(kShelves)]);
    shelves_[code % kShelves] += code;
    if (code % 97 == 0 || yard_.empty()) yard_.resize(16 + (code >> 20) % (4 * kShelves), code);
    if (code % 193 == 0) yard_.shrink_to_fit();
    std::uint64_t* bay = &yard_[(code >> 8) % (yard_.size() - 15)];
    *bay += code;
    if (code % 11 == 0) ctx.require(read(setup_.zeros, bay + 1, 64) == 64, "cannot read /dev/zero");
    if (code % 13 == 0) std::qsort(bay, 16, 8, [](const void* a, const void* b) { return std::memcmp(a, b, 8); });
    if (open_orders_.erase(code % 64) == 0) open_orders_[code % 64] = code;
    pass_on(ctx, fold(code, bay[7]));
  }

  void finish(tw::Context& ctx) const {
    std::uint64_t hash = std::accumulate(shelves_.begin(), shelves_.end(), std::uint64_t{0}, fold);
    hash = std::accumulate(yard_.begin(), yard_.end(), hash, fold);
    for (const auto& [key, code] : open_orders_) hash = fold(hash, code);
    ctx.count(setup_.checksum, static_cast<std::int64_t>(hash >> 16));
  }

 private:
  const Setup& setup_;
  std::array<std::uint64_t, kShelves> shelves_{};
  tw::Random stream_;
  std::vector<std::uint64_t> yard_;
  std::map<std::uint64_t, std::uint64_t> open_orders_;
};

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"warehouse", "Large and small states"};
  Setup setup;
  setup.checksum = sim.counter("checksum", "Of every LP's final state");
  sim.default_end_time(300);
  return sim.run(argc, argv, [&](tw::Model& model) {
    for (int block = 0; block < 3; ++block) {
      model.add<Warehouse<3>>(3, setup);
      model.add<Warehouse<10000>>(2, setup);
    }
  });
}
