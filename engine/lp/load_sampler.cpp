#include "engine/lp/load_sampler.hpp"

namespace tw::engine {
namespace {

/// Where LPs seldom send to each other, a burst ends after this many events for each message of its quota.
constexpr std::uint64_t kMostEventsPerMessage = 16;

/// Keeps `most` of them, evenly spaced. Returns the share that is left.
template <class Sample>
double thin(std::vector<Sample>& samples, std::size_t most) {
  const std::size_t all = samples.size();
  if (all <= most) return 1;
  for (std::size_t i = 0; i < most; ++i) samples[i] = samples[(2 * i + 1) * all / (2 * most)];
  samples.resize(most);
  return static_cast<double>(most) / static_cast<double>(all);
}

}  // namespace

void LoadSamples::thin_to(std::size_t most) {
  const auto share_of_work = static_cast<float>(thin(work, most));
  for (WorkSample& sample : work) sample.ns /= share_of_work;
  sending_events = static_cast<std::uint64_t>(thin(messages, most) * static_cast<double>(sending_events));
}

void LoadSampler::start(const Quota& quota) {
  quota_ = quota;
  in_burst_ = false;
  thinning_ = 1;
  samples_ = {};
}

void LoadSampler::add_sends(Time now, std::span<const detail::Event> sends) {
  ++samples_.sending_events;
  for (const detail::Event& sent : sends) {
    if (sent.destination == sent.key.sender || samples_.messages.size() == quota_.messages) continue;
    samples_.messages.push_back({sent.key.sender, sent.destination, static_cast<float>(sent.key.time - now)});
  }
  if (samples_.messages.size() < quota_.messages && samples_.sending_events < kMostEventsPerMessage * quota_.messages)
    return;
  quota_.messages = 0;
  in_burst_ = false;
}

void LoadSampler::add_work(LpId lp, Time time, std::uint32_t ns) {
  if (quota_.work == 0 || !toss(thinning_)) return;
  samples_.work.push_back({time, lp, static_cast<float>(ns) * static_cast<float>(thinning_)});
  if (samples_.work.size() < quota_.work) return;
  std::erase_if(samples_.work, [&](const WorkSample& /*sample*/) { return toss(2); });
  for (WorkSample& sample : samples_.work) sample.ns *= 2;
  thinning_ *= 2;
}

// By chance and not in turn, so that it cannot fall in step with a model.
bool LoadSampler::toss(std::uint32_t one_in) {
  seed_ = seed_ * 1664525 + 1013904223;
  return std::uint64_t{seed_} * one_in >> 32 == 0;
}

}  // namespace tw::engine
