// How long the next event of a kind is expected to take.
#pragma once

namespace tw::engine {

/// The IPI paper gives this weight to the old average, and 0.8 to the new sample. That follows a change sooner, but
/// where lengths scatter it mostly repeats the last one, and so withholds IPIs from long events that follow short ones.
inline constexpr float kNewSampleWeight = 0.2F;

/// Input: the average so far, or 0 if there is none, and a measured duration.
/// Output: the new average.
/// Law: an exponential moving average that starts at the first sample.
constexpr float blend_duration(float mean_ns, float sample_ns, float weight = kNewSampleWeight) {
  return mean_ns == 0 ? sample_ns : mean_ns + weight * (sample_ns - mean_ns);
}

}  // namespace tw::engine
