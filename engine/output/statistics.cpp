#include "engine/output/statistics.hpp"

#include <algorithm>

#include "engine/job/packing.hpp"
#include "engine/output/track_plan.hpp"

namespace tw::engine {
namespace {

constexpr std::uint32_t kFormat = 1;
/// The same, and then tracks. It is written only where there are some.
constexpr std::uint32_t kFormatWithTracks = 2;

}  // namespace

void Statistics::add_to_track(const detail::Effect& effect, Time now) {
  if (effect.index >= tracks_.size()) tracks_.resize(std::size_t{effect.index} + 1);
  Track& track = tracks_[effect.index];
  if (effect.period >= track.size()) track.resize(std::size_t{effect.period} + 1);
  track[effect.period].apply(effect, now);
}

void Statistics::merge(const Statistics& other) {
  counters_.resize(std::max(counters_.size(), other.counters_.size()));
  tallies_.resize(std::max(tallies_.size(), other.tallies_.size()));
  for (std::size_t i = 0; i < other.counters_.size(); ++i) counters_[i] += other.counters_[i];
  for (std::size_t i = 0; i < other.tallies_.size(); ++i) tallies_[i].merge(other.tallies_[i]);
  tracks_.resize(std::max(tracks_.size(), other.tracks_.size()));
  for (std::size_t i = 0; i < other.tracks_.size(); ++i) {
    const Track& theirs = other.tracks_[i];
    tracks_[i].resize(std::max(tracks_[i].size(), theirs.size()));
    for (std::size_t period = 0; period < theirs.size(); ++period) tracks_[i][period].merge(theirs[period]);
  }
}

void Statistics::restart(const TrackPlan* plan) {
  counters_.assign(counters_.size(), 0);
  tallies_ = std::vector<Distribution>(tallies_.size());
  if (plan == nullptr) return;
  const auto move_into_warm_up = [&](const Tracks& its) {
    if (track(its.whole_run).size() <= Tracks::kAfterWarmUp) return;
    Track& whole_run = tracks_[its.whole_run];
    whole_run[Tracks::kWarmUp].merge(whole_run[Tracks::kAfterWarmUp]);
    whole_run.pop_back();
  };
  for (const Tracks& level : plan->levels) move_into_warm_up(level);
  for (const Tracks& tally : plan->tallies) {
    if (!tally.edges.empty()) move_into_warm_up(tally);
  }
}

std::vector<std::byte> Statistics::encode() const {
  detail::ByteSink sink;
  detail::Writer writer{sink};
  writer(tracks_.empty() ? kFormat : kFormatWithTracks, static_cast<std::uint32_t>(counters_.size()));
  for (const Int128 counter : counters_) writer(counter);
  writer(static_cast<std::uint32_t>(tallies_.size()));
  for (const Distribution& tally : tallies_) tally.encode(writer);
  if (!tracks_.empty()) writer(static_cast<std::uint32_t>(tracks_.size()));
  for (const Track& track : tracks_) {
    writer(static_cast<std::uint32_t>(track.size()));
    for (const PeriodTotals& totals : track) totals.encode(writer);
  }
  return {sink.bytes().begin(), sink.bytes().end()};
}

Statistics Statistics::decode(std::span<const std::byte> bytes) try {
  detail::Reader reader{bytes};
  const auto format = read_value<std::uint32_t>(reader);
  if (format != kFormat && format != kFormatWithTracks) throw std::runtime_error("unknown format");
  Statistics result;
  // No room is reserved, so that a damaged count runs out of bytes before it runs out of memory.
  for (auto left = read_value<std::uint32_t>(reader); left > 0; --left) {
    result.counters_.push_back(read_value<Int128>(reader));
  }
  for (auto left = read_value<std::uint32_t>(reader); left > 0; --left) {
    result.tallies_.push_back(Distribution::decode(reader));
  }
  for (auto left = format == kFormatWithTracks ? read_value<std::uint32_t>(reader) : 0; left > 0; --left) {
    Track& track = result.tracks_.emplace_back();
    for (auto periods = read_value<std::uint32_t>(reader); periods > 0; --periods) {
      track.push_back(PeriodTotals::decode(reader));
    }
  }
  if (reader.bytes_left() != 0) throw std::runtime_error("bytes left over");
  return result;
} catch (const std::runtime_error&) {
  // The reader's own message is about a model's serialize(), which is not at fault here.
  throw std::runtime_error("damaged counters and tallies");
}

}  // namespace tw::engine
