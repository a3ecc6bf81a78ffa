#include "engine/rollback/event_log.hpp"

namespace tw::engine {

void EventLog::resize(std::size_t capacity) {
  Mapping ring{capacity + kMaxEntryBytes};
  for (std::uint64_t place = tail_; place != head_; place += at(place).bytes) {
    std::memcpy(ring.data() + (place & (capacity - 1)), &at(place), at(place).bytes);
  }
  account_.charge(ring.size());
  account_.release(ring_.size());
  ring_ = std::move(ring);
  mask_ = capacity - 1;
}

}  // namespace tw::engine
