#include "engine/worker/worker_pool.hpp"

namespace tw::engine {

WorkerPool::WorkerPool(RankState& rank, std::span<const std::unique_ptr<Worker>> workers)
    : rank_(rank),
      workers_(workers),
      places_(workers.size()),
      cursors_(static_cast<std::size_t>(rank.job.settings.threads)) {
  for (std::size_t index = 0; index < workers.size(); ++index)
    places_[index].next.store(workers[index]->next_time(), std::memory_order_relaxed);
  for (std::size_t thread = 0; thread < cursors_.size(); ++thread)
    cursors_[thread].first = cursors_[thread].visited = thread * workers.size() / cursors_.size();
}

Worker::Activity WorkerPool::step(Seat& seat) {
  seat.meter.begin_step(rank_.clock.now_ns());
  std::uint64_t version = 1;
  if (GvtResult result; rank_.gvt_result.read(version, result) && result.pause != 0) return pause(seat);

  Cursor& cursor = cursors_[static_cast<std::size_t>(seat.thread)];
  std::size_t earliest = find_earliest(seat.thread, version);
  while (earliest != places_.size() && !claim(earliest, seat.thread)) earliest = find_earliest(seat.thread, version);
  const bool found = earliest != places_.size();
  Worker::Step step{Worker::Activity::idle, HoldReason::no_events};
  if (found) {
    cursor.first = (earliest + 1) % places_.size();
    step = run(earliest, seat, Worker::Duty::run_events);
  }

  // A worker whose next event is far ahead must still commit, and an idle thread must still drive the GVT rounds.
  // The visit comes second, so that the earliest of what the event has sent is not left waiting for long.
  const std::size_t visited = std::exchange(cursor.visited, (cursor.visited + 1) % places_.size());
  if ((!found || places_[visited].has_uncommitted.load(std::memory_order_relaxed)) && claim(visited, seat.thread)) {
    const Worker::Step visit = run(visited, seat, found ? Worker::Duty::commit_only : Worker::Duty::run_events);
    if (!found) step = visit;
  }
  const bool idle = step.activity == Worker::Activity::idle;
  seat.meter.end_step(step.held, idle);
  return idle ? Worker::Activity::idle : Worker::Activity::busy;
}

std::size_t WorkerPool::find_earliest(int thread, std::uint64_t version) const {
  std::size_t earliest = places_.size();
  Time least = kNever;
  std::size_t index = cursors_[static_cast<std::size_t>(thread)].first;
  for (std::size_t left = places_.size(); left != 0; --left, index = index + 1 == places_.size() ? 0 : index + 1) {
    const Place& place = places_[index];
    const int holder = place.holder.load(std::memory_order_relaxed);
    if (holder != kFree && holder != thread) continue;
    const Time mail = rank_.mailboxes[index].least_time();
    const bool is_held = place.held_at.load(std::memory_order_relaxed) == version;
    const Time time = is_held ? mail : std::min(mail, place.next.load(std::memory_order_relaxed));
    if (time < least) std::tie(least, earliest) = std::tie(time, index);
  }
  return earliest;
}

bool WorkerPool::claim(std::size_t index, int thread) {
  std::atomic<int>& holder = places_[index].holder;
  int present = holder.load(std::memory_order_relaxed);
  return present == thread ||
         (present == kFree &&
          holder.compare_exchange_strong(present, thread, std::memory_order_acquire, std::memory_order_relaxed));
}

Worker::Step WorkerPool::run(std::size_t index, Seat& seat, Worker::Duty duty) {
  Worker& worker = *workers_[index];
  worker.take_seat(seat);
  const Worker::Step step = worker.step(duty);
  worker.report_work();

  Place& place = places_[index];
  place.next.store(worker.next_time(), std::memory_order_relaxed);
  // Any other hold ends only with mail or a new GVT result.
  const bool is_held =
      duty == Worker::Duty::run_events && step.held && step.held != HoldReason::output && !step.changed;
  place.held_at.store(is_held ? worker.gvt_version() : kNotHeld, std::memory_order_relaxed);
  place.has_uncommitted.store(worker.has_uncommitted(), std::memory_order_relaxed);
  if (!worker.has_parked())
    place.holder.store(step.activity == Worker::Activity::paused ? kPaused : kFree, std::memory_order_release);
  return step;
}

Worker::Activity WorkerPool::pause(Seat& seat) {
  for (std::size_t index = 0; index < places_.size(); ++index) {
    if (claim(index, seat.thread)) run(index, seat, Worker::Duty::run_events);
  }
  // Relaxed: the threads meet again before anything is done in the pause.
  if (rank_.paused_workers.load(std::memory_order_relaxed) != std::ssize(places_)) {
    seat.meter.end_step(HoldReason::pause, true);
    return Worker::Activity::idle;
  }
  seat.set_ticks(0);
  seat.meter.pause();
  return Worker::Activity::paused;
}

}  // namespace tw::engine
