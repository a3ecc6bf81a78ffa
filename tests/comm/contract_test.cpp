// What every transport and the cluster promise. All ranks of `mpirun -np 3 contract_test TRANSPORT` run each test.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "comm/channel.hpp"
#include "comm/doorbells.hpp"
#include "tests/comm/packets.hpp"

namespace tw::comm {
namespace {

using namespace std::chrono_literals;

Cluster* cluster = nullptr;
TransportKind kind = TransportKind::mpi;

void barrier() { cluster->sum(0); }

/// The value of one line of a status file of /proc.
std::string status_field(const std::filesystem::path& folder, const std::string& name) {
  std::ifstream status(folder / "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":")) return line.substr(name.size() + 1);
  }
  throw std::runtime_error("no " + name + " in " + folder.string());
}

std::uint64_t signal_set(const std::filesystem::path& folder, const std::string& name) {
  constexpr std::uint64_t kUsedByGlibc = std::uint64_t{3} << 31;
  return std::stoull(status_field(folder, name), nullptr, 16) & ~kUsedByGlibc;
}

std::array<std::uint64_t, 3> signal_state() {
  return {signal_set("/proc/self", "SigCgt"), signal_set("/proc/self", "SigIgn"), signal_set("/proc/self", "SigBlk")};
}
/// Set in main, by when the handlers of a UCX that MPI is linked with have been taken back.
std::array<std::uint64_t, 3> signals_at_start{};
bool is_linked_with_ucx = false;

bool is_loaded(const char* library) {
  std::ifstream file("/proc/self/maps");
  return std::string(std::istreambuf_iterator<char>(file), {}).find(library) != std::string::npos;
}

long resident_kib() { return std::stol(status_field("/proc/self", "VmRSS")); }

class Contract : public testing::Test {
 protected:
  void TearDown() override { transport->close(); }

  void poll() {
    if (transport->poll(inbox) == 0) std::this_thread::yield();
  }
  void send(int to, const Bytes& packet) {
    while (!transport->try_send(to, packet)) poll();
  }
  void await(std::size_t packets) {
    while (inbox.packets < packets) poll();
  }

  std::unique_ptr<Transport> transport = cluster->connect(kind);
  Inbox inbox;
  const int rank = cluster->rank();
  const int ranks = cluster->size();
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;
};

TEST_F(Contract, EverySizeArrivesIntact) {
  Census expected;
  for (const std::size_t size : size_classes()) {
    send(next, make_packet(rank, size));
    ++expected[{previous, size}];
  }
  await(size_classes().size());
  EXPECT_EQ(inbox.census, expected);
}

TEST_F(Contract, PacketsThatOvertakeEachOtherArriveOnce) {
  Census expected;
  std::size_t count = 0;
  std::mt19937 random(7);  // Every rank draws the whole schedule.
  for (int step = 0; step < 6000; ++step) {
    const int from = static_cast<int>(random() % ranks);
    const int to = (from + 1 + static_cast<int>(random() % (ranks - 1))) % ranks;
    const std::size_t size = random() % (step % 50 == 0 ? 200000 : 5000);
    if (from == rank && step % 7 == 0) transport->send_urgent(to, make_packet(rank, size));
    if (from == rank && step % 7 != 0) send(to, make_packet(rank, size));
    if (to == rank) {
      ++expected[{from, size}];
      ++count;
    }
  }
  await(count);
  barrier();
  poll();
  EXPECT_EQ(inbox.census, expected);
}

TEST_F(Contract, AFloodIntoASlowReceiverTakesBoundedMemory) {
  struct Counter final : Transport::Receiver {
    void receive(int /*rank*/, std::span<const std::byte> /*packet*/) override { ++packets; }
    int packets = 0;
  } counter;
  constexpr int kPacketsEach = 20000;  // 80 MB.
  const Bytes packet(transport->batch_bytes());
  const long before_kib = resident_kib();

  // At first the receiver consumes nothing, while its library goes on taking whatever comes.
  int sent = 0;
  for (int attempt = 0; rank != 0 && attempt < kPacketsEach; ++attempt) {
    if (transport->try_send(0, packet)) ++sent;
    transport->poll(counter);
  }
  barrier();
  long peak_kib = resident_kib();

  for (; rank != 0 && sent < kPacketsEach; ++sent) send(0, packet);
  while (rank == 0 && counter.packets < kPacketsEach * (ranks - 1)) {
    transport->poll(counter);
    peak_kib = std::max(peak_kib, resident_kib());
    std::this_thread::sleep_for(200us);
  }
  EXPECT_LT(std::max(peak_kib, resident_kib()) - before_kib, 32 << 10);
}

TEST_F(Contract, WithheldCreditStopsSendersButNotUrgentPackets) {
  transport->withhold_credit(true);
  barrier();
  const auto window = static_cast<std::size_t>(Channel::window_frames(ranks));
  for (std::size_t i = 1; i < window; ++i) EXPECT_TRUE(transport->try_send(next, make_packet(rank, 10)));
  EXPECT_TRUE(transport->try_send(next, make_packet(rank, 3 << 20)));
  await(window);
  // Any credit would ride on this packet.
  transport->send_urgent(previous, make_packet(rank, 20));
  await(window + 1);
  EXPECT_FALSE(transport->try_send(next, make_packet(rank, 10)));

  barrier();
  transport->withhold_credit(false);
  send(next, make_packet(rank, 30));
  await(window + 2);
  EXPECT_EQ(inbox.census.count({previous, 30}), 1);
}

TEST_F(Contract, SendsGoOnDuringACollective) {
  if (rank == 0) send(1, make_packet(0, 8 << 20));
  if (rank == 1) await(1);
  barrier();
  EXPECT_EQ(inbox.packets, rank == 1 ? 1 : 0);
}

TEST_F(Contract, AnotherThreadMayCall) {
  std::jthread([&] { send(next, make_packet(rank, 100)); }).join();
  std::jthread([&] { await(1); }).join();
  EXPECT_EQ(inbox.census, (Census{{{previous, 100}, 1}}));
}

TEST_F(Contract, ClosingDiscardsWhatIsInFlight) {
  for (int i = 0; i < 100; ++i) EXPECT_TRUE(transport->try_send(next, make_packet(rank, 4000)));
  EXPECT_TRUE(transport->try_send(next, make_packet(rank, 8 << 20)));
  transport->close();

  transport = cluster->connect(kind);
  send(next, make_packet(rank, 1));
  await(1);
  barrier();
  poll();
  EXPECT_EQ(inbox.census, (Census{{{previous, 1}, 1}}));
}

TEST_F(Contract, LibrariesLeaveSignalsAlone) {
  send(next, {});
  await(1);
  EXPECT_EQ(signal_state(), signals_at_start);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(getpid())) continue;
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGRTMIN, SIGRTMAX}) {
      EXPECT_NE(signal_set(thread, "SigBlk") >> (signal - 1) & 1, 0) << status_field(thread, "Name") << signal;
    }
  }
}

TEST_F(Contract, OnlyTheChosenLibraryIsLoaded) {
  EXPECT_EQ(is_loaded("/libucp.so"), kind == TransportKind::ucx || is_linked_with_ucx);
  EXPECT_EQ(is_loaded("/libfabric.so"), kind == TransportKind::ofi);
}

using Pause = Contract;

/// Needs TW_PEER_TIMEOUT=3. One rank waits in a collective and one polls, while rank 0 makes no call at all.
TEST_F(Pause, LongerThanThePeerTimeoutIsNoFailure) {
  send(next, make_packet(rank, 2 << 20));
  if (rank == 0) {
    std::this_thread::sleep_for(4500ms);
    transport->send_urgent(ranks - 1, {});
  }
  while (inbox.packets < (rank == ranks - 1 ? 2U : 1U)) {
    transport->poll(inbox);
    std::this_thread::sleep_for(1ms);
  }
  barrier();
  EXPECT_EQ(inbox.census.count({previous, 2 << 20}), 1);
}

TEST(Collectives, CarryEachRanksBytes) {
  for (const std::size_t size : {0, 1, 5000, (1 << 20) + 1}) {
    std::vector<Bytes> all;
    for (int rank = 0; rank < cluster->size(); ++rank) all.push_back(make_packet(rank, rank == 1 ? 0 : size));
    const Bytes& mine = all[cluster->rank()];
    EXPECT_TRUE(cluster->gather(mine) == (cluster->rank() == 0 ? all : std::vector<Bytes>())) << size;
    EXPECT_TRUE(cluster->broadcast(mine) == all[0]) << size;
    if (size < 10000) {
      EXPECT_TRUE(cluster->gather_on_host(mine) == all) << size;
    }
  }
}

TEST(Collectives, ADoorbellRingsOnlyForAConflict) {
  constexpr std::int64_t kShortNs = 20'000'000;
  constexpr std::int64_t kPastTheTimeoutNs = 3'600'000'000'000;
  const std::unique_ptr<Doorbells> doorbells = Doorbells::join(*cluster);
  ASSERT_TRUE(doorbells && doorbells->reach_all());
  const bool sleeper = cluster->rank() == 0;
  const auto ring = [&](double timestamp) {
    barrier();
    if (!sleeper) doorbells->ring_if_watched(0, timestamp);
    barrier();
  };
  const auto naps_in_full = [&] {
    const auto start = std::chrono::steady_clock::now();
    doorbells->nap(kShortNs);
    return std::chrono::steady_clock::now() - start >= std::chrono::nanoseconds{kShortNs};
  };

  ring(0);
  EXPECT_TRUE(naps_in_full()) << "nothing is watched";
  if (sleeper) doorbells->watch(5);
  ring(6);
  EXPECT_TRUE(naps_in_full()) << "the message is later";
  ring(5);
  if (sleeper) doorbells->nap(kPastTheTimeoutNs);
  EXPECT_TRUE(naps_in_full()) << "a ring counts once";
}

TEST(Huge, AReductionCarriesMoreThanTwoGibibytes) {
  constexpr std::size_t kSize = (std::size_t{2} << 30) + 5;
  // Untouched pages cost the sender nothing.
  const std::unique_ptr<std::byte, void (*)(void*)> bytes(static_cast<std::byte*>(std::calloc(kSize, 1)), std::free);
  bytes.get()[kSize - 1] = std::byte{7};
  Bytes received;
  cluster->reduce([&](Bytes more) { received = std::move(more); }, [&] { return std::span{bytes.get(), kSize}; });
  if (cluster->rank() != 0) return;
  ASSERT_EQ(received.size(), kSize);
  EXPECT_EQ(received.back(), std::byte{7});
}

}  // namespace
}  // namespace tw::comm

int main(int argc, char** argv) {
  tw::comm::signals_at_start = tw::comm::signal_state();
  tw::comm::is_linked_with_ucx = tw::comm::is_loaded("/libucp.so");
  using tw::comm::TransportKind;
  testing::InitGoogleTest(&argc, argv);
  const std::map<std::string, TransportKind> kinds{
      {"mpi", TransportKind::mpi}, {"ucx", TransportKind::ucx}, {"ofi", TransportKind::ofi}};
  tw::comm::kind = kinds.at(argc > 1 ? argv[1] : "mpi");
  const auto cluster = tw::comm::join_cluster();
  tw::comm::cluster = cluster.get();
  return RUN_ALL_TESTS();
}
