// Which words of the system's heap the model allocated outside its LPs.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "engine/host/sizes.hpp"

namespace tw::engine {

using Address = std::uintptr_t;
inline Address address_of(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }

struct AddressRange {
  Address first = 0;
  Address end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] bool contains(Address address) const { return first <= address && address < end; }
  auto operator<=>(const AddressRange&) const = default;
};

inline constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
inline constexpr std::size_t kWordsPerPage = kPageBytes / kWordBytes;
/// A bit for each word of a page.
using PageMask = std::array<std::uint64_t, kWordsPerPage / 64>;

/// A bitmap over the address space, fed by the allocator's hooks. The C library keeps a header between any two blocks,
/// so each run of set bits is one block. Any thread may call it, and reading is async-signal-safe.
class ModelHeap {
 public:
  /// Sets whether new blocks are the model's, until it is destroyed. They are, from the start of the process.
  class Recording {
   public:
    explicit Recording(bool on);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    bool before_;
  };

  /// Relaxed: it changes only while no worker runs.
  [[nodiscard]] bool recording() const { return recording_.load(std::memory_order_relaxed); }

  /// A block is left out if the system has no room for its bits.
  void add(AddressRange block) { mark(block, true); }
  void remove(AddressRange block) { mark(block, false); }

  [[nodiscard]] bool contains(Address address) const {
    return (bits_at(address) >> (address / kWordBytes % 64) & 1) != 0;
  }
  /// The block that holds `address`, in whole words; empty if there is none.
  [[nodiscard]] AddressRange block_at(Address address) const;
  [[nodiscard]] PageMask mask_of(Address page) const;
  /// Visits each page that holds any block, in ascending order.
  void for_each_page(const std::function<void(Address page, const PageMask& mask)>& visit) const;

 private:
  static constexpr std::size_t kEntryBytes = 64 * kWordBytes;
  static constexpr std::size_t kLeafBytes = std::size_t{16} << 20;
  static constexpr std::size_t kBranchBytes = std::size_t{64} << 30;
  static constexpr std::size_t kAllBytes = std::size_t{1} << 48;
  using Leaf = std::array<std::atomic<std::uint64_t>, kLeafBytes / kEntryBytes>;
  using Branch = std::array<std::atomic<Leaf*>, kBranchBytes / kLeafBytes>;

  // A node is published with release and found with acquire. The bits are relaxed: whatever hands a block to another
  // thread also orders the changes to them.
  [[nodiscard]] Leaf* leaf_at(Address address) const {
    if (address >= kAllBytes) return nullptr;
    const Branch* branch = branches_[address / kBranchBytes].load(std::memory_order_acquire);
    return branch == nullptr ? nullptr : (*branch)[address % kBranchBytes / kLeafBytes].load(std::memory_order_acquire);
  }
  [[nodiscard]] std::uint64_t bits_at(Address address) const {
    const Leaf* leaf = leaf_at(address);
    return leaf == nullptr ? 0 : (*leaf)[address % kLeafBytes / kEntryBytes].load(std::memory_order_relaxed);
  }
  Leaf* make_leaf_at(Address address);
  void mark(AddressRange block, bool present);

  std::atomic<bool> recording_{true};
  std::array<std::atomic<Branch*>, kAllBytes / kBranchBytes> branches_{};
};

inline constinit ModelHeap model_heap;
/// Those of its blocks that a build function allocated, on the thread that called it.
inline constinit ModelHeap build_heap;

/// While one lives, this thread is running a build function.
class BuildScope {
 public:
  BuildScope() { active = true; }
  BuildScope(const BuildScope&) = delete;
  BuildScope& operator=(const BuildScope&) = delete;
  ~BuildScope() { active = false; }

  /// For each new block of the model's heap.
  static void note(AddressRange block) {
    if (!active) return;
    build_heap.add(block);
    total_bytes += block.size();
  }
  static std::size_t bytes_allocated() { return total_bytes; }

 private:
  static inline constinit thread_local bool active = false;
  static inline constinit thread_local std::size_t total_bytes = 0;

  ModelHeap::Recording recording_{true};
};

/// Where not null, the blocks that this thread's model code takes from the system's heap are recorded whatever
/// `recording` says, and are also listed here. That serves a local static that a handler initialises.
inline constinit thread_local std::vector<Address>* initialiser_blocks = nullptr;

}  // namespace tw::engine
