// Finds out how this process was started.
#include "comm/cluster.hpp"

#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "comm/mpi_cluster.hpp"

namespace tw::comm {
namespace {

constexpr int kDefaultPeerTimeoutSeconds = 30;
/// An answer can take several ticks of the heartbeat while a connection is set up.
constexpr int kLeastPeerTimeoutSeconds = 3;
constexpr int kMostPeerTimeoutSeconds = 86400;

class LoneProcess final : public Cluster {
 public:
  explicit LoneProcess(bool is_part_of_job = false) : is_part_of_job_(is_part_of_job) {}

  [[nodiscard]] bool is_part_of_job() const override { return is_part_of_job_; }
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  std::vector<Bytes> gather_on_host(std::span<const std::byte> mine) override { return gather(mine); }
  std::unique_ptr<Transport> connect(TransportKind /*kind*/) override {
    throw std::logic_error("a single rank has no use for a transport");
  }
  [[noreturn]] void abort(int status) override { std::_Exit(status); }

 private:
  void send(int /*rank*/, std::span<const std::byte> /*bytes*/) override {
    throw std::logic_error("there is no other rank");
  }
  Bytes receive(int /*rank*/) override { throw std::logic_error("there is no other rank"); }

  bool is_part_of_job_;
};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Ranks that cannot talk to each other would all print the reason. So all but the first leave in silence, and late
/// enough that the launcher does not kill the first before it has spoken.
[[noreturn]] void refuse(std::string_view rank, const std::string& reason) {
  if (rank.empty() || rank == "0") throw Unavailable(reason);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  std::_Exit(2);
}

int peer_timeout_seconds(std::string_view rank) {
  const std::string_view text = variable("TW_PEER_TIMEOUT");
  if (text.empty()) return kDefaultPeerTimeoutSeconds;
  int seconds = -1;
  const bool whole = std::from_chars(text.begin(), text.end(), seconds).ptr == text.end();
  if (!whole || (seconds != 0 && (seconds < kLeastPeerTimeoutSeconds || seconds > kMostPeerTimeoutSeconds))) {
    refuse(rank, "TW_PEER_TIMEOUT is '" + std::string(text) + "': give whole seconds from " +
                     std::to_string(kLeastPeerTimeoutSeconds) + " to " + std::to_string(kMostPeerTimeoutSeconds) +
                     ", or 0 for no limit");
  }
  return seconds;
}

/// The variables in which a launcher gives each process its rank and the number of ranks.
struct Launcher {
  const char* rank;
  const char* ranks;
};
/// Open MPI's; MPICH's, Intel MPI's and `srun --mpi=pmi2`; MVAPICH's; `srun --mpi=pmix`; HPE's PALS.
constexpr std::array kLaunchers{
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, Launcher{"PMI_RANK", "PMI_SIZE"},
    Launcher{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"}, Launcher{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    Launcher{"PALS_RANKID", "PALS_LOCAL_SIZE"}};

/// An MPI library that does not know the launcher takes each process for a whole job.
std::unique_ptr<Cluster> join_job_of(const Launcher& launcher) {
  const std::string rank{variable(launcher.rank)};
  const std::string ranks{variable(launcher.ranks)};
  std::unique_ptr<Cluster> cluster = join_mpi_cluster(peer_timeout_seconds(rank));
  if (cluster->size() > 1 || (rank == "0" && (ranks.empty() || ranks == "1"))) return cluster;
  cluster.reset();
  // Without the number, rank 0 cannot tell that anything is wrong, so another speaks.
  refuse(ranks.empty() ? "" : rank,
         "the launcher started " + (ranks.empty() ? "several" : ranks) +
             " ranks, but MPI has not joined them, so each would run the whole model. This program uses " +
             name_of_mpi_library() + ": start it with that library's mpirun, or with srun and the --mpi that it needs");
}

}  // namespace

std::unique_ptr<Cluster> join_cluster() {
  // MPI takes a third of a second to start, and one rank has no use for it.
  if (variable("OMPI_COMM_WORLD_SIZE") == "1") return std::make_unique<LoneProcess>();
  for (const Launcher& launcher : kLaunchers) {
    if (!variable(launcher.rank).empty()) return join_job_of(launcher);
  }
  // Only srun sets this. SLURM_PROCID and SLURM_NTASKS are set in a batch script's own shell too.
  const std::string_view tasks = variable("SLURM_STEP_NUM_TASKS");
  if (!tasks.empty() && tasks != "1") {
    refuse(variable("SLURM_PROCID"),
           "srun started " + std::string(tasks) +
               " tasks that cannot reach each other: use srun --mpi=pmix or --mpi=pmi2, or mpirun");
  }
  return std::make_unique<LoneProcess>();
}

std::unique_ptr<Cluster> join_cluster(const std::any& communicator) {
  // Every rank returns the reason to its caller, so none need leave in silence.
  std::unique_ptr<Cluster> cluster = join_mpi_cluster(communicator, peer_timeout_seconds(""));
  return cluster ? std::move(cluster) : std::make_unique<LoneProcess>(ranks_of_mpi_job() > 1);
}

std::unique_ptr<Cluster> this_process_alone() { return std::make_unique<LoneProcess>(); }

}  // namespace tw::comm
