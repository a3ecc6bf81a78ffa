#include "engine/state/state_space.hpp"

#include <algorithm>
#include <new>
#include <set>

#include "engine/host/migration_daemon.hpp"
#include "engine/host/node_pages.hpp"
#include "engine/state/group_heap.hpp"
#include "engine/state/state_services.hpp"
#include "preempt/address_sanitizer.hpp"

namespace tw::engine {
namespace {

/// A page for every group, and each thread's first slabs of mail on each other node, may take up to this fraction of
/// the budget.
constexpr std::uint64_t kBudgetShareForPages = 8;
constexpr std::uint64_t kFirstMailBytes = std::uint64_t{64} << 10;

std::vector<int> nodes_to_place_on(const Settings& settings, std::uint32_t groups, const MemoryBudget& budget) {
  const std::vector<int>& nodes = settings.worker_nodes;
  const std::size_t distinct = std::set<int>(nodes.begin(), nodes.end()).size();
  if (!settings.numa || distinct < 2) return {};
  const std::uint64_t least_bytes = groups * kPageBytes + nodes.size() * (distinct - 1) * kFirstMailBytes;
  return least_bytes <= budget.limit() / kBudgetShareForPages && can_place_on(nodes) ? nodes : std::vector<int>{};
}

}  // namespace

StateSpace::StateSpace(const Settings& settings, std::uint32_t groups, MemoryBudget& budget,
                       const TrackerOptions& options)
    : worker_nodes_(nodes_to_place_on(settings, groups, budget)),
      services_(std::make_unique<StateServices>(settings.checkpoint, options, settings.threads, !worker_nodes_.empty(),
                                                budget)),
      group_heaps_(groups) {
  if (worker_nodes_.empty()) {
    for (int worker = 0; worker < std::max(settings.threads, 1); ++worker) {
      heaps_.push_back(std::make_unique<GroupHeap>(*services_, kAnyNode, 0));
    }
  } else {
    heaps_.resize(groups);
    if (settings.numa_daemons > 0)
      daemon_ = std::make_unique<MigrationDaemon>(settings.numa_daemons, settings.numa_period_seconds);
  }
}

StateSpace::~StateSpace() {
  if (!kept_) return;
  daemon_.reset();
  for (std::unique_ptr<GroupHeap>& heap : heaps_) preempt::leak(heap.release());
  preempt::leak(services_.release());
}

void StateSpace::assign(std::uint32_t group, int worker) {
  GroupHeap*& heap = group_heaps_.at(group);
  if (worker_nodes_.empty()) {
    if (heap == nullptr) heap = heaps_[worker % heaps_.size()].get();
  } else if (heap == nullptr) {
    heaps_[group] = std::make_unique<GroupHeap>(*services_, worker_nodes_.at(worker), group);
    heap = heaps_[group].get();
  } else if (heap->retarget(worker_nodes_.at(worker)) && daemon_) {
    daemon_->post(group, *heap);
  }
}

GroupHeap& StateSpace::heap_of(std::uint32_t group) {
  if (group_heaps_.at(group) == nullptr) assign(group, 0);
  return *group_heaps_[group];
}

std::byte* StateSpace::place(std::uint32_t group, std::size_t bytes, std::size_t alignment) {
  return heap_of(group).place(group, bytes, alignment);
}

std::unique_ptr<LpMemory> StateSpace::open(std::uint32_t group, std::byte* fixed_block, std::size_t bytes) {
  GroupHeap& heap = heap_of(group);
  std::byte* room = heap.take(sizeof(LpMemory), Charge::forced);
  if (room == nullptr) throw std::bad_alloc{};
  return std::unique_ptr<LpMemory>{new (room) LpMemory{heap, {fixed_block, bytes}}};
}

void StateSpace::trim() { services_->trim(); }

std::uint64_t StateSpace::pages_moved() const { return daemon_ ? daemon_->pages_moved() : 0; }

std::uint64_t StateSpace::pebs_missed_chunks() const { return services_->trackers.pebs_missed_chunks(); }

}  // namespace tw::engine
