// How a rank shares its host with other ranks of the run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tw::engine {

/// The default describes a rank that has a host to itself.
struct HostShare {
  /// The ranks of this host, ascending, and how many of them its cores can run at once.
  std::vector<int> ranks;
  std::size_t ranks_that_fit = 1;

  // These two are the same on every rank.
  /// Empty unless some host has more ranks than fit. Then, for each host, as many of its ranks as do, and at least one.
  std::vector<int> ranks_with_cores;
  /// Whether the memory limit is a share of the host's, so that a rank may use the shares of those that sleep.
  bool memory_is_pooled = false;

  /// `own_bytes` is the limit while all are awake.
  [[nodiscard]] std::uint64_t memory_limit_bytes(std::uint64_t own_bytes, std::span<const int> awake) const {
    const std::size_t here = awake_here(awake);
    return memory_is_pooled && here != 0 && own_bytes <= UINT64_MAX / ranks.size() ? own_bytes * ranks.size() / here
                                                                                   : own_bytes;
  }
  /// Whether the ranks that sleep leave the others enough cores.
  [[nodiscard]] bool sleep_frees_cores(std::span<const int> awake) const {
    return awake_here(awake) < ranks.size() && awake_here(awake) <= ranks_that_fit;
  }

 private:
  [[nodiscard]] std::size_t awake_here(std::span<const int> awake) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(ranks, [&](int rank) { return std::ranges::binary_search(awake, rank); }));
  }
};

}  // namespace tw::engine
