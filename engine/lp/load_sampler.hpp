// Samples of which LPs work and which send to which, from which a placement is planned.
#pragma once

#include <cstdint>
#include <span>
#include <tw/detail/event.hpp>
#include <utility>
#include <vector>

namespace tw::engine {

/// Committed work, which stands for that of many events.
struct WorkSample {
  Time time;
  LpId lp;
  float ns;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time, lp, ns);
  }
};

/// A message from one LP to another.
struct MessageSample {
  LpId from;
  LpId to;
  float delay;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(from, to, delay);
  }
};

struct LoadSamples {
  std::vector<WorkSample> work;
  /// All that `sending_events` events in a row sent to other LPs.
  std::vector<MessageSample> messages;
  std::uint64_t sending_events = 0;

  void merge(const LoadSamples& more) {
    work.insert(work.end(), more.work.begin(), more.work.end());
    messages.insert(messages.end(), more.messages.begin(), more.messages.end());
    sending_events += more.sending_events;
  }
  /// Keeps at most `most` of each kind, which then stand for all.
  void thin_to(std::size_t most);
  template <class Archive>
  void serialize(Archive& archive) {
    archive(work, messages, sending_events);
  }
};

/// One worker's samples. Work comes from the timing of events, which the worker does anyway. Messages are noted in one
/// short burst, so that between bursts an event pays only for a test.
class LoadSampler {
 public:
  struct Quota {
    std::size_t work = 0;
    std::size_t messages = 0;
    /// When the burst begins.
    std::int64_t from_ns = 0;
  };

  // In a pause.
  void start(const Quota& quota);
  LoadSamples take() { return std::exchange(samples_, {}); }

  /// Once a step.
  void note_time(std::int64_t now_ns) {
    if (quota_.messages != 0 && now_ns >= quota_.from_ns) in_burst_ = true;
  }

  [[nodiscard]] bool in_burst() const { return in_burst_; }
  /// During the burst, for every event.
  void add_sends(Time now, std::span<const detail::Event> sends);
  void add_work(LpId lp, Time time, std::uint32_t ns);

 private:
  bool toss(std::uint32_t one_in);

  bool in_burst_ = false;
  Quota quota_;
  LoadSamples samples_;
  /// One measurement in this many is kept. It doubles whenever the quota is full.
  std::uint32_t thinning_ = 1;
  std::uint32_t seed_ = 1;
};

}  // namespace tw::engine
