#pragma once

#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "engine/host/sizes.hpp"

namespace tw::engine {

/// A set of address ranges in which neighbours merge.
class FreeRuns {
 public:
  /// Returns the run that `run` became part of.
  ByteRange add(ByteRange run) {
    auto next = by_address_.lower_bound(run.data());
    if (next != by_address_.begin()) {
      const auto [start, bytes] = *std::prev(next);
      if (start + bytes == run.data()) {
        remove({start, bytes});
        run = {start, bytes + run.size()};
      }
    }
    if (next != by_address_.end() && next->first == run.data() + run.size()) {
      run = {run.data(), run.size() + next->second};
      remove({next->first, next->second});
    }
    by_address_.emplace(run.data(), run.size());
    by_size_.emplace(run.size(), run.data());
    bytes_ += run.size();
    return run;
  }

  /// `run` is a whole run of the set.
  void remove(ByteRange run) {
    by_address_.erase(run.data());
    by_size_.erase({run.size(), run.data()});
    bytes_ -= run.size();
  }

  /// Removes the shortest run of at least `bytes`. Empty if there is none.
  ByteRange take_whole(std::size_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, nullptr});
    if (fit == by_size_.end()) return {};
    const ByteRange run{fit->second, fit->first};
    remove(run);
    return run;
  }

  /// Best fit, or null. Cut from the end, since the kernel puts the next mapping before the start.
  std::byte* take(std::size_t bytes) {
    const ByteRange run = take_whole(bytes);
    if (run.empty()) return nullptr;
    if (run.size() > bytes) add(run.first(run.size() - bytes));
    return run.last(bytes).data();
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::map<std::byte*, std::size_t> by_address_;
  std::set<std::pair<std::size_t, std::byte*>> by_size_;
  std::size_t bytes_ = 0;
};

}  // namespace tw::engine
