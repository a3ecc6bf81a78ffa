#include "engine/worker/worker_set.hpp"

#include "engine/job/collective.hpp"

namespace tw::engine {

WorkerSet::WorkerSet(RankState& rank, ThreadPool& threads, nic::ControlProgram& card, std::int64_t tick_period_ns)
    : rank_(rank), threads_(threads), card_(card), workers_(static_cast<std::size_t>(rank.job.settings.threads)) {
  threads.each([&](int index) {
    workers_[static_cast<std::size_t>(index)] =
        std::make_unique<Worker>(index, rank, card, threads.line(index), tick_period_ns);
  });
}

WorkerSet::~WorkerSet() {
  threads_.each([&](int index) { workers_[static_cast<std::size_t>(index)].reset(); });
}

void WorkerSet::each(const std::function<void(Worker&)>& task) {
  threads_.each([&](int index) { task(*workers_[static_cast<std::size_t>(index)]); });
}

std::optional<Halt> WorkerSet::least_halt(const std::function<std::optional<Halt>(Worker&)>& task) {
  const auto merge = [](std::optional<Halt>& least, const std::optional<Halt>& other) {
    if (other && (!least || other->key < least->key)) least = other;
  };
  std::optional<Halt> least;
  for (const std::optional<Halt>& halt : collect(task)) merge(least, halt);
  return combine(rank_.job.cluster, least, merge);
}

std::optional<Halt> WorkerSet::coast_forward() {
  return least_halt([this](Worker& worker) {
    worker.drop_checkpoints();
    return rank_.histories.was_used() ? worker.walker().coast_forward() : std::nullopt;
  });
}

CommittedTotals WorkerSet::totals() const {
  CommittedTotals totals;
  for (const std::unique_ptr<Worker>& worker : workers_) totals.merge(worker->records().totals);
  return totals;
}

std::uint64_t WorkerSet::committed() const {
  std::uint64_t events = 0;
  for (const std::unique_ptr<Worker>& worker : workers_) events += worker->records().totals.committed;
  return events;
}

void WorkerSet::run(const std::function<bool()>& go_on) {
  threads_.run(std::span{workers_}.first(static_cast<std::size_t>(rank_.partition().active_workers())), card_, go_on);
}

}  // namespace tw::engine
