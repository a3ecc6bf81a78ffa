// The results that a resource, a store or a stock can report.
#pragma once

#include <string>
#include <tw/types.hpp>

namespace tw {

namespace detail {
class Facility;
}  // namespace detail

/// A copyable handle, to give to the constructors of resources, stores or stocks. All that share one are summed, over
/// all LPs. A default one reports nothing.
class Usage {
 public:
  Usage() = default;
  /// Declares the levels `NAME.in_use`, `NAME.capacity` and `NAME.queue`, the ratio `NAME.utilization` of the first
  /// two, the tally `NAME.wait` of requests that were met, and the counter `NAME.gave_up` of those whose patience ran
  /// out.
  Usage(Simulation& sim, const std::string& name);

 private:
  friend class detail::Facility;
  Level in_use_;
  Level capacity_;
  Level queue_;
  Tally wait_;
  Counter gave_up_;
  bool declared_ = false;
};

}  // namespace tw
