#include "comm/mpi_cluster.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "comm/monitored_transport.hpp"
#include "comm/mpi.hpp"
#include "comm/signal_shield.hpp"

namespace tw::comm {
namespace {

using namespace std::chrono_literals;

constexpr int kNetworkFailureStatus = 3;
/// Beyond this, a connection to every rank would cost too much memory, so each is made on first use.
constexpr int kMostRanksFullyConnected = 128;

/// Ends the process unless the result is destroyed in time: MPI's last calls wait for ever on a network that is cut.
std::jthread exit_after(std::chrono::seconds limit, int status, const char* message) {
  const SignalShield shield;
  return std::jthread([=](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock guard(mutex);
    if (std::condition_variable_any().wait_for(guard, stop, limit, [&] { return stop.stop_requested(); })) return;
    std::fputs(message, stderr);
    std::_Exit(status);
  });
}

void initialise_mpi() {
  int before = 0;
  MPI_Initialized(&before);
  if (before != 0) throw Unavailable("MPI is already initialised: under a launcher, a process runs one simulation");
  // A yield inside a poll would give away the core of a worker that has events to run.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 1);
  // MPI may load UCX or PSM, which would take over the signals that contain a model's faults.
  setenv("UCX_ERROR_SIGNALS", "", 1);
  setenv("UCX_DEBUG_SIGNO", "0", 1);
  setenv("IPATH_NO_BACKTRACE", "1", 1);
  const SignalShield shield;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED) throw Unavailable("this MPI library does not support threads");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

int ask_world(int (*question)(MPI_Comm, int*)) {
  int answer = 0;
  question(MPI_COMM_WORLD, &answer);
  return answer;
}

std::vector<int> ranks_below(int end) {
  std::vector<int> all(end);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class MpiCluster final : public Cluster {
 public:
  explicit MpiCluster(int peer_timeout_seconds)
      : peer_timeout_seconds_(peer_timeout_seconds),
        heartbeat_(std::make_unique<Heartbeat>(open_mpi_link(kHeartbeatTag, 4), rank_, size_, limit_ticks())),
        world_(*heartbeat_, ranks_below(size_), rank_),
        host_(*heartbeat_, ranks_on_host(), rank_) {
    open_connections(heartbeat_->own_channel(), heartbeat_->peers(), *heartbeat_, world_);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;

  ~MpiCluster() override {
    // The other ranks may never come. An exit without MPI_Finalize makes the launcher end them.
    if (std::uncaught_exceptions() > 0) return;
    try {
      drain(heartbeat_->own_channel(), *heartbeat_, world_);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "error: %s\n", error.what());
      abort(kNetworkFailureStatus);
    }
    heartbeat_.reset();
    std::jthread deadline;
    if (peer_timeout_seconds_ > 0) {
      deadline = exit_after(std::chrono::seconds(peer_timeout_seconds_), kNetworkFailureStatus,
                            rank_ == 0 ? "error: the run is over, but MPI cannot reach all ranks to shut down\n" : "");
    }
    const SignalShield shield;
    MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  std::vector<Bytes> gather_on_host(std::span<const std::byte> mine) override { return host_.gather_everywhere(mine); }

  std::unique_ptr<Transport> connect(TransportKind kind) override {
    std::unique_ptr<Link> link;
    Bytes address;
    set_up_together(kind, [&] {
      link = open_link(kind);
      address = link->address();
    });
    const std::vector<Bytes> addresses = world_.gather_everywhere(address);
    set_up_together(kind, [&] { link->set_addresses(addresses); });
    link->finish_setup();
    auto channel = std::make_unique<Channel>(std::move(link), rank_, size_, limit_ticks(), heartbeat_->latch());
    Channel& kept = *channel;
    std::unique_ptr<Transport> transport =
        monitor_transport(std::move(channel), kind == TransportKind::mpi, *heartbeat_, world_);
    if (size_ <= kMostRanksFullyConnected) open_connections(kept, ranks_below(rank_), *heartbeat_, world_);
    return transport;
  }

  [[noreturn]] void abort(int status) override {
    const std::jthread deadline = exit_after(3s, status, "");
    const std::lock_guard guard(heartbeat_->lock());
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  void send(int rank, std::span<const std::byte> bytes) override { world_.send(rank, bytes); }
  Bytes receive(int rank) override { return world_.receive(rank); }

  [[nodiscard]] int limit_ticks() const { return peer_timeout_seconds_ * kTicksPerSecond; }

  std::vector<int> ranks_on_host() {
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    {
      const std::lock_guard guard(heartbeat_->lock());
      MPI_Get_processor_name(name.data(), &length);
    }
    const std::vector<Bytes> names = world_.gather_everywhere(std::as_bytes(std::span(name.data(), length)));
    std::vector<int> ranks = ranks_below(size_);
    std::erase_if(ranks, [&](int rank) { return names[rank] != names[rank_]; });
    return ranks;
  }

  std::unique_ptr<Link> open_link(TransportKind kind) {
    if (kind == TransportKind::ucx) return open_ucx_link(size_);
    if (kind == TransportKind::ofi) return open_ofi_link(host_.size() == world_.size());
    const std::lock_guard guard(heartbeat_->lock());
    return open_mpi_link(next_tag_++, kPostedReceives);
  }

  /// Runs `step`. If it fails on any rank, all throw the reason of the first.
  void set_up_together(TransportKind kind, const std::function<void()>& step) {
    std::string reason;
    try {
      const SignalShield shield;
      step();
    } catch (const std::runtime_error& error) {
      constexpr std::array kNames{"mpi", "ucx", "ofi"};
      reason = std::string("--transport ") + kNames.at(static_cast<std::size_t>(kind)) + " is unavailable on rank " +
               std::to_string(rank_) + ": " + error.what();
    }
    const Bytes first = first_nonempty(std::as_bytes(std::span(reason)));
    if (!first.empty()) throw Unavailable(std::string(reinterpret_cast<const char*>(first.data()), first.size()));
  }

  int rank_ = ask_world(MPI_Comm_rank);
  int size_ = ask_world(MPI_Comm_size);
  int peer_timeout_seconds_;
  int next_tag_ = kFirstTransportTag;
  std::unique_ptr<Heartbeat> heartbeat_;
  MpiGroup world_;
  MpiGroup host_;
};

}  // namespace

std::unique_ptr<Cluster> join_mpi_cluster(int peer_timeout_seconds) {
  initialise_mpi();
  return std::make_unique<MpiCluster>(peer_timeout_seconds);
}

}  // namespace tw::comm
