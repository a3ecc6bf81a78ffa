#include "comm/mpi_cluster.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "comm/monitored_transport.hpp"
#include "comm/mpi.hpp"
#include "comm/mpi_lifetime.hpp"
#include "comm/signal_shield.hpp"

namespace tw::comm {
namespace {

using namespace std::chrono_literals;

/// Beyond this, a connection to every rank would cost too much memory, so each is made on first use.
constexpr int kMostRanksFullyConnected = 128;

int ask(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int answer = 0;
  question(communicator, &answer);
  return answer;
}

/// The run's own copy, so that its messages never meet the caller's. The ranks may come at any time, since they have
/// been doing the caller's work, so this waits without a limit.
MPI_Comm duplicate(MPI_Comm original) try {
  int provided = 0;
  MPI_Query_thread(&provided);
  if (provided < MPI_THREAD_SERIALIZED) {
    throw Unavailable(
        "a run calls MPI from several threads: initialise it with MPI_Init_thread and MPI_THREAD_SERIALIZED or above");
  }
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Comm_idup(original, &copy, &request));
  await_all_ranks(request);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  check_mpi(MPI_Ibarrier(copy, &request));
  await_all_ranks(request);
  return copy;
} catch (const LinkFailure& failure) {
  throw Unavailable(std::string("MPI cannot copy the communicator: ") + failure.what());
}

std::vector<int> ranks_below(int end) {
  std::vector<int> all(end);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class MpiCluster final : public Cluster {
 public:
  /// It frees `communicator`, unless that is the world.
  MpiCluster(MPI_Comm communicator, int peer_timeout_seconds)
      : communicator_(communicator),
        peer_timeout_seconds_(peer_timeout_seconds),
        heartbeat_(
            std::make_unique<Heartbeat>(open_mpi_link(communicator_, kHeartbeatTag, 4), rank_, size_, limit_ticks())),
        world_(*heartbeat_, communicator_, ranks_below(size_), rank_),
        host_(*heartbeat_, communicator_, ranks_on_host(), rank_) {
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
    if (communicator_ != MPI_COMM_WORLD) MPI_Comm_free(&communicator_);
    note_run_is_over();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool is_part_of_job() const override { return is_part_of_job_; }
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
    Link& opened = *link;
    auto channel = std::make_unique<Channel>(std::move(link), rank_, size_, limit_ticks(), heartbeat_->latch());
    Channel& kept = *channel;
    std::unique_ptr<Transport> transport =
        monitor_transport(std::move(channel), kind == TransportKind::mpi, *heartbeat_, world_);
    if (size_ <= kMostRanksFullyConnected) {
      open_connections(kept, ranks_below(rank_), *heartbeat_, world_);
      const std::lock_guard guard(heartbeat_->lock());
      opened.note_all_connected();
    }
    return transport;
  }

  [[noreturn]] void abort(int status) override {
    const std::jthread deadline = exit_after(3s, status, "");
    const std::lock_guard guard(heartbeat_->lock());
    MPI_Abort(communicator_, status);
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
    if (kind == TransportKind::ofi)
      return open_ofi_link({host_.rank(), host_.size(), ofi_links_++, host_.size() == size_});
    const std::lock_guard guard(heartbeat_->lock());
    return open_mpi_link(communicator_, next_tag_++, kPostedReceives);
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

  MPI_Comm communicator_;
  int rank_ = ask(MPI_Comm_rank, communicator_);
  int size_ = ask(MPI_Comm_size, communicator_);
  bool is_part_of_job_ = size_ < ranks_of_mpi_job();
  int peer_timeout_seconds_;
  int next_tag_ = kFirstTransportTag;
  int ofi_links_ = 0;
  std::unique_ptr<Heartbeat> heartbeat_;
  MpiGroup world_;
  MpiGroup host_;
};

std::unique_ptr<Cluster> join(MPI_Comm communicator, int peer_timeout_seconds) {
  note_run_has_begun();
  return std::make_unique<MpiCluster>(communicator, peer_timeout_seconds);
}

}  // namespace

std::unique_ptr<Cluster> join_mpi_cluster(int peer_timeout_seconds) {
  if (mpi_has_ended()) throw Unavailable("MPI has been finalised, so the ranks cannot run together");
  if (mpi_has_started()) return join(duplicate(MPI_COMM_WORLD), peer_timeout_seconds);
  // Nobody else has used the world yet, and the ranks have just met. So the heartbeat watches from the first message.
  start_mpi(peer_timeout_seconds);
  return join(MPI_COMM_WORLD, peer_timeout_seconds);
}

std::unique_ptr<Cluster> join_mpi_cluster(const std::any& communicator, int peer_timeout_seconds) {
  const auto* const given = std::any_cast<MPI_Comm>(&communicator);
  if (given == nullptr) throw Unavailable("the communicator is not an MPI_Comm");
  if (!mpi_has_started() || mpi_has_ended()) {
    throw Unavailable(
        "a communicator was given, but MPI is not running: call run between MPI_Init_thread and MPI_Finalize");
  }
  if (*given == MPI_COMM_NULL) throw Unavailable("the communicator is MPI_COMM_NULL");
  if (ask(MPI_Comm_test_inter, *given) != 0) throw Unavailable("the communicator is an intercommunicator");
  if (ask(MPI_Comm_size, *given) == 1) return nullptr;
  return join(duplicate(*given), peer_timeout_seconds);
}

std::string name_of_mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  text.resize(std::min(text.find_first_of(",\n"), text.find('\0')));
  std::ranges::replace(text, '\t', ' ');
  return text;
}

int ranks_of_mpi_job() { return ask(MPI_Comm_size, MPI_COMM_WORLD); }

}  // namespace tw::comm
