// Two ways to have the MMU note which pages are written. Neither raises a signal, and both see a system call's writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engine/host/sizes.hpp"

namespace tw::engine {

/// Every range is whole pages, which no other thread writes during the call.
class PageWatch {
 public:
  virtual ~PageWatch() = default;

  /// For each new mapping, before any of it is watched.
  virtual void admit(ByteRange /*mapping*/) {}
  /// Protects the pages. Both keep the contents.
  [[nodiscard]] virtual bool start(ByteRange pages) = 0;
  virtual void stop(ByteRange pages) = 0;
  /// Sets all bits in the word of each page written since it was protected, and then protects them all if asked to.
  /// Returns how many there were, or nothing if the kernel would not say.
  virtual std::optional<std::size_t> find_written(ByteRange pages, std::span<std::uint64_t> words, bool protect) = 0;
};

/// Asynchronous userfaultfd write protection, read with PAGEMAP_SCAN. Null before Linux 6.7, or where forbidden.
std::unique_ptr<PageWatch> make_userfault_watch();
/// Copy-on-write over a memory file, read from /proc/self/pagemap. Null where forbidden.
std::unique_ptr<PageWatch> make_private_copy_watch();

}  // namespace tw::engine
