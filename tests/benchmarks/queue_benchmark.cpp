// The event queue under the hold model: take the earliest event, and schedule one more.
#include <benchmark/benchmark.h>

#include <cmath>
#include <queue>
#include <random>
#include <vector>

#include "engine/queue/pending_set.hpp"

namespace tw::engine {
namespace {

using Shape = Time (*)(double unit);

Time exponential(double unit) { return -std::log1p(-unit); }
Time all_equal(double /*unit*/) { return 0; }
Time twenty_orders(double unit) { return std::pow(10.0, 20 * unit - 10); }

/// Makes events as a model would, from numbers drawn beforehand so that drawing them is not timed.
class Sender {
 public:
  explicit Sender(Shape shape) {
    std::mt19937_64 random{1};
    for (Draw& draw : draws_) {
      draw = {shape(static_cast<double>(random() >> 11) * 0x1p-53), static_cast<LpId>(random() % 1024)};
    }
  }

  Event after(const Key& cause, Time lookahead = 0) {
    const Draw& draw = draws_[++serial_ % kDraws];
    const Time time = cause.time + lookahead + draw.delay;
    const Key key{time, time == cause.time ? cause.depth + 1 : 0, draw.lp, Key::pack(serial_, Kind::event)};
    Event event{};
    detail::write_head(event, key, draw.lp, 0);
    return event;
  }

 private:
  struct Draw {
    Time delay;
    LpId lp;
  };
  static constexpr std::size_t kDraws = std::size_t{1} << 16;

  std::vector<Draw> draws_{kDraws};
  std::uint64_t serial_ = 0;
};

struct Storage {
  MemoryBudget budget{UINT64_MAX};
  Account account{budget};
  ChunkPool pool{budget};
};

struct Ladder : Storage {
  void push(const Event& event) { queue.push(event); }
  Key take() {
    const Event& top = queue.top();
    const Key key = top.key;
    queue.pop(top);
    return key;
  }

  EventQueue queue{pool, 0};
};

/// For comparison.
struct Heap {
  struct Later {
    bool operator()(const Event& a, const Event& b) const { return b.key < a.key; }
  };
  void push(const Event& event) { queue.push(event); }
  Key take() {
    const Key key = queue.top().key;
    queue.pop();
    return key;
  }

  std::priority_queue<Event, std::vector<Event>, Later> queue;
};

/// Among `range(0)` events. A batch turns them all over, so that it holds its share of the queue's occasional work.
template <class Queue, Shape kShape>
void hold(benchmark::State& state) {
  const std::int64_t size = state.range(0);
  Sender sender{kShape};
  Queue queue;
  const auto turn_over = [&] {
    for (std::int64_t count = 0; count < size; ++count) queue.push(sender.after(queue.take()));
  };
  for (std::int64_t count = 0; count < size; ++count) queue.push(sender.after(kFirstKey));
  turn_over();
  while (state.KeepRunningBatch(size)) turn_over();
}

/// Each hold also sets a timer far ahead and, 19 times in 20, cancels the one that the last hold set.
void cancelled_timers(benchmark::State& state) {
  constexpr Time kTimeout = 20;
  const std::int64_t size = state.range(0);
  Sender sender{exponential};
  Storage storage;
  PendingSet pending{storage.pool, storage.account, 0};
  Event timer{};
  std::uint64_t timers = 0;

  const auto step = [&] {
    if (pending.needs_purge()) pending.purge(kNever);
    while (pending.top().key.kind() == Kind::cancellation) pending.take_cancelled(kNever);
    const Event& top = pending.top();
    const Key key = top.key;
    const bool is_timeout = top.type != 0;
    pending.pop(top);
    if (is_timeout) return;

    pending.push(sender.after(key));
    if (timers++ % 20 != 0) {
      timer.key = timer.key.as(Kind::cancellation);
      stamp_cancellation(timer, key.time);
      pending.push(timer);
    }
    timer = sender.after(key, kTimeout);
    timer.type = 1;
    pending.push(timer);
  };
  for (std::int64_t count = 0; count < size; ++count) pending.push(sender.after(kFirstKey));
  while (pending.top().key.time < kTimeout) step();
  while (state.KeepRunningBatch(4 * size)) {
    for (std::int64_t count = 0; count < 4 * size; ++count) step();
  }
}

// The argument's type has another name in newer versions of the library.
constexpr auto kSizes = [](auto* benchmark) { benchmark->Arg(64)->Arg(1 << 10)->Arg(1 << 14)->Arg(1 << 20); };

BENCHMARK(hold<Ladder, exponential>)->Apply(kSizes);
BENCHMARK(hold<Ladder, all_equal>)->Apply(kSizes);
BENCHMARK(hold<Ladder, twenty_orders>)->Apply(kSizes);
BENCHMARK(hold<Heap, exponential>)->Apply(kSizes);
BENCHMARK(cancelled_timers)->Arg(64)->Arg(1 << 10)->Arg(1 << 14);

}  // namespace
}  // namespace tw::engine
