#include "engine/shared/exemptions.hpp"

#include <cstdio>
#include <ext/stdio_filebuf.h>
#include <mutex>
#include <set>
#include <tw/shared.hpp>

#include "engine/host/standard_streams.hpp"
#include "engine/shared/raw_memory.hpp"
#include "engine/state/address_map.hpp"
#include "preempt/sync_observer.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {
namespace {

constinit std::mutex mutex;

std::set<AddressRange>& marked() {
  static std::set<AddressRange> ranges;
  return ranges;
}

/// `sync_with_stdio(false)` makes the library allocate a buffer for each stream, which looks like the model's.
template <class Char>
void add_buffer(const std::basic_ios<Char>& stream, std::vector<AddressRange>& ranges) {
  const auto* buffer = dynamic_cast<const __gnu_cxx::stdio_filebuf<Char>*>(stream.rdbuf());
  for (std::size_t offset = 0; buffer != nullptr && offset < sizeof *buffer; offset += kWordBytes) {
    ranges.push_back(model_heap.block_at(read_word(address_of(buffer) + offset)));
  }
}

}  // namespace

std::vector<AddressRange> exempt_ranges() {
  const std::scoped_lock held{mutex};
  std::vector<AddressRange> ranges{marked().begin(), marked().end()};
  for (const std::FILE* stream : {stdout, stderr}) {
    ranges.push_back({address_of(stream->_IO_buf_base), address_of(stream->_IO_buf_end)});
  }
  for (const std::ostream* stream : standard_streams().narrow) add_buffer(*stream, ranges);
  for (const std::wostream* stream : standard_streams().wide) add_buffer(*stream, ranges);
  return ranges;
}

}  // namespace tw::engine

void tw::detail::mark_shared_on_purpose(const volatile void* start, std::size_t bytes) {
  const preempt::PlatformScope platform;
  const engine::AddressRange range{engine::address_of(start), engine::address_of(start) + bytes};
  if (engine::state_addresses.contains(reinterpret_cast<const void*>(range.first))) return;
  // During a run the mark is applied at once, as a lock's is.
  if (preempt::SyncObserver* observer = preempt::sync_observer.load(std::memory_order_acquire)) {
    observer->will_use(start, bytes);
  }
  const std::scoped_lock held{engine::mutex};
  // The set is the engine's, even when the model's set-up adds to it.
  const engine::ModelHeap::Recording recording{false};
  engine::marked().insert(range);
}
