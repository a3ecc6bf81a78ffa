// What the workers and the control program of one rank share.
#pragma once

#include <atomic>
#include <deque>

#include "engine/host/payload_pool.hpp"
#include "engine/job/job.hpp"
#include "engine/output/output_queue.hpp"
#include "engine/queue/mail_pools.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/rollback/history_table.hpp"
#include "engine/worker/execution_mode.hpp"
#include "engine/worker/gvt_result.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

struct RankState {
  RankState(const Job& its_job, nic::Clock& its_clock, const Placement& placement)
      : RankState(its_job, its_clock,
                  Partition{its_job.population.size(),
                            {its_job.cluster.rank(), its_job.cluster.size(), its_job.settings.threads},
                            placement,
                            its_job.population.hinted_groups()}) {}
  RankState(const Job& its_job, nic::Clock& its_clock, Partition its_partition)
      : job(its_job),
        clock(its_clock),
        shares_cores(job.settings.oversubscribed && !job.settings.host.sleep_frees_cores(its_partition.awake_ranks())),
        budget(job.settings.host.memory_limit_bytes(job.settings.memory_limit_bytes, its_partition.awake_ranks())),
        workers(count_workers(its_partition)),
        payload_pools(make_for_each_owner<PayloadPool>(budget)),
        lps(job.population, std::move(its_partition), budget),
        space(job.settings, lps.partition().groups(), budget),
        mail_pools(make_mail_pools()),
        histories(lps, space, budget),
        pools(make_for_each_owner<ChunkPool>(budget)),
        mailboxes(make_for_each_owner<Mailbox>(scans)) {}

  [[nodiscard]] const Partition& partition() const { return lps.partition(); }

  [[nodiscard]] bool others_are_awake() const { return partition().awake_ranks().size() > 1; }

  /// Whether there are more active workers than threads, which then run them as a WorkerPool.
  [[nodiscard]] bool is_pooled() const { return partition().active_workers() > job.settings.threads; }
  [[nodiscard]] int active_threads() const { return std::min(partition().active_workers(), job.settings.threads); }
  /// Neighbouring workers share a channel.
  [[nodiscard]] int channel_of(int worker) const {
    return worker % job.settings.threads * job.settings.channels / job.settings.threads;
  }
  /// Its index in `payload_pools`, `pools` and `mailboxes`.
  [[nodiscard]] std::size_t owner_of_channel(int channel) const {
    return static_cast<std::size_t>(workers) + static_cast<std::size_t>(channel);
  }
  /// Null unless memory is placed by NUMA node.
  MailPools* mail_pools_of(std::size_t owner) { return mail_pools.empty() ? nullptr : &mail_pools[owner]; }

  const Job& job;
  nic::Clock& clock;
  /// Whether the workers of the ranks that are awake outnumber the cores, so that none may spin.
  const bool shares_cores;
  MemoryBudget budget;
  /// One for each thread, and more where they may come to be pooled.
  const int workers;
  /// This, `pools` and `mailboxes` have one for each worker, then one for each channel.
  std::deque<PayloadPool> payload_pools;
  LpTable lps;
  StateSpace space;
  /// Likewise one for each owner, or none.
  std::deque<MailPools> mail_pools;
  HistoryTable histories;
  std::deque<ChunkPool> pools;
  ScanCounter scans;
  /// A channel's is its outbox.
  std::deque<Mailbox> mailboxes;
  OutputQueue output;
  SequenceLock<GvtResult> gvt_result;

  /// No event at or after this time runs before the next pause. It changes only in a pause of all ranks.
  Time pause_time = job.settings.end_time;

  /// How many workers have obeyed the order to pause. Each adds itself with release, after its last send.
  alignas(64) std::atomic<int> paused_workers{0};
  /// Set before the order to pause is posted: even an event that cannot be undone is to be left.
  std::atomic<bool> ending_now{false};
  /// A message has come for a time that a bare event has passed. Relaxed: the rounds carry the request.
  std::atomic<bool> needs_recovery{false};

 private:
  [[nodiscard]] int count_workers(const Partition& its_partition) const {
    // With more LPs than this, each thread's share evens out by itself.
    constexpr std::uint32_t kMostLpsPerThread = 16;
    constexpr std::uint32_t kMostWorkersPerThread = 4;
    constexpr std::uint64_t kLeastBytesPerWorker = std::uint64_t{8} << 20;
    const auto threads = static_cast<std::uint32_t>(job.settings.threads);
    const std::uint32_t pooled = std::clamp(its_partition.groups(), threads, kMostWorkersPerThread * threads);
    const bool may_pool = job.settings.load_sharing && threads > 1 &&
                          its_partition.slots() <= kMostLpsPerThread * threads &&
                          budget.limit() >= kLeastBytesPerWorker * pooled;
    return static_cast<int>(may_pool ? pooled : threads);
  }

  std::deque<MailPools> make_mail_pools() {
    const std::vector<int>& nodes = space.worker_nodes();
    std::deque<MailPools> made;
    for (int owner = 0; !nodes.empty() && owner < workers + job.settings.channels; ++owner) {
      const int own_node = owner < workers ? nodes[static_cast<std::size_t>(owner) % nodes.size()] : kAnyNode;
      made.emplace_back(nodes, own_node, partition(), budget);
    }
    return made;
  }

  template <class Part, class Argument>
  std::deque<Part> make_for_each_owner(Argument& argument) {
    std::deque<Part> made;
    for (int i = 0; i < workers + job.settings.channels; ++i) made.emplace_back(argument);
    return made;
  }
};

}  // namespace tw::engine
