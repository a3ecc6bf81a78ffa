// Payloads too long to fit in an Event. Exactly one copy of an event owns its blob at any time. Blobs of up to
// 1 KiB come from a pool of the thread that made them.
#pragma once

#include <span>
#include <tw/detail/lp_type.hpp>

#include "engine/host/account.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

using detail::payload_of;

/// The event must have its destination. Throws std::bad_alloc.
void set_payload(Event& event, std::span<const std::byte> bytes, Account& account);
void release_blob(const Event& event, Account& account);

inline void release_payload(const Event& event, Account& account) {
  if (event.size == Event::kBlob) [[unlikely]] {
    release_blob(event, account);
  }
}

inline std::size_t blob_bytes(const Event& event) { return event.size == Event::kBlob ? payload_of(event).size() : 0; }

}  // namespace tw::engine
