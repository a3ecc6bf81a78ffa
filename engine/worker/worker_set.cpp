#include "engine/worker/worker_set.hpp"

#include "engine/job/collective.hpp"

namespace tw::engine {

WorkerSet::WorkerSet(RankState& rank, ThreadPool& threads, nic::ControlProgram& card, std::int64_t tick_period_ns)
    : rank_(rank),
      threads_(threads),
      card_(card),
      seats_(static_cast<std::size_t>(rank.job.settings.threads)),
      workers_(static_cast<std::size_t>(rank.workers)) {
  each_index([&](std::size_t index) {
    const auto number = static_cast<int>(index);
    if (index < seats_.size()) seats_[index] = std::make_unique<Seat>(number, threads.line(number));
    workers_[index] = std::make_unique<Worker>(number, rank, card, *seats_[index % seats_.size()], tick_period_ns);
  });
}

WorkerSet::~WorkerSet() {
  each_index([&](std::size_t index) { workers_[index].reset(); });
  threads_.each([&](int thread) { seats_[static_cast<std::size_t>(thread)].reset(); });
}

void WorkerSet::each_index(const std::function<void(std::size_t)>& task) {
  threads_.each([&](int thread) {
    for (auto index = static_cast<std::size_t>(thread); index < workers_.size(); index += seats_.size()) task(index);
  });
}

void WorkerSet::each(const std::function<void(Worker&)>& task) {
  each_index([&](std::size_t index) { task(*workers_[index]); });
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

std::vector<WorkerTime> WorkerSet::time_spent() const {
  std::vector<WorkerTime> times;
  times.reserve(seats_.size());
  for (const std::unique_ptr<Seat>& seat : seats_) times.push_back(seat->meter.time());
  return times;
}

IdsByWorker WorkerSet::ids() const {
  const int threads = rank_.job.settings.threads;
  const int workers = std::max(threads, rank_.partition().active_workers());
  IdsByWorker ids;
  for (int thread = 0; thread < threads; ++thread)
    ids.push_back(rank_.partition().ids_of_workers(thread * workers / threads, (thread + 1) * workers / threads));
  return ids;
}

void WorkerSet::run(const std::function<bool()>& go_on) {
  const auto active = static_cast<std::size_t>(rank_.partition().active_workers());
  if (rank_.is_pooled()) pool_.emplace(rank_, std::span{workers_}.first(active));
  threads_.run(*this, card_, go_on);
  pool_.reset();
  for (std::size_t index = 0; index < active; ++index) workers_[index]->take_seat(*seats_[index % seats_.size()]);
}

Worker::Activity WorkerSet::step(int thread) {
  const auto index = static_cast<std::size_t>(thread);
  return pool_ ? pool_->step(*seats_[index]) : workers_[index]->step().activity;
}

}  // namespace tw::engine
