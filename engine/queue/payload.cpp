#include "engine/queue/payload.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

#include "engine/host/payload_pool.hpp"
#include "engine/host/sizes.hpp"
#include "engine/queue/mail_pools.hpp"

namespace tw {
namespace {

using engine::PayloadPool;

struct Blob {
  std::byte* bytes;
  std::size_t size;
  /// Null if it came from malloc.
  PayloadPool* home;
};

Blob blob_of(const detail::Event& event) {
  Blob blob{};
  std::memcpy(&blob, event.payload.data(), sizeof blob);
  return blob;
}

}  // namespace

std::span<const std::byte> detail::payload_of(const Event& event) {
  if (event.size != Event::kBlob) return {event.payload.data(), event.size};
  const Blob blob = blob_of(event);
  return {blob.bytes, blob.size};
}

void engine::set_payload(Event& event, std::span<const std::byte> bytes, Account& account) {
  if (bytes.size() <= detail::kInlineEventBytes) {
    event.size = static_cast<std::uint16_t>(bytes.size());
    if (!bytes.empty()) std::memcpy(event.payload.data(), bytes.data(), bytes.size());
    return;
  }
  PayloadPool* home = bytes.size() <= PayloadPool::kMaxBytes ? account.payloads() : nullptr;
  if (home != nullptr && account.mail() != nullptr) home = &account.mail()->payloads_for(event.destination, *home);
  const Blob blob{home != nullptr ? home->take(bytes.size()) : static_cast<std::byte*>(std::malloc(bytes.size())),
                  bytes.size(), home};
  if (blob.bytes == nullptr) throw std::bad_alloc();
  std::memcpy(blob.bytes, bytes.data(), blob.size);
  std::memcpy(event.payload.data(), &blob, sizeof blob);
  event.size = Event::kBlob;
  if (home == nullptr) account.charge(blob.size + kMallocOverheadBytes);
}

void engine::release_blob(const Event& event, Account& account) {
  const Blob blob = blob_of(event);
  if (blob.home == nullptr) {
    account.release(blob.size + kMallocOverheadBytes);
    std::free(blob.bytes);
  } else if (blob.home == account.payloads()) {
    blob.home->give(blob.bytes, blob.size);
  } else {
    blob.home->give_back(blob.bytes, blob.size);
  }
}

}  // namespace tw
