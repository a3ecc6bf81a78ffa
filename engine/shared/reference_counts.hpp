// Lets handlers copy and drop a `shared_ptr` or a `std::locale` that was made outside the LPs.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/state/model_heap.hpp"

namespace tw::engine {

/// A rollback does not undo a change to a shared reference count, so the count may reach zero early or twice. This
/// class pins each count at a value far from zero for the length of the run. It knows the control block of a
/// `shared_ptr` by the type in its virtual table, and the body of a locale by its shape.
class ReferenceCounts {
 public:
  ReferenceCounts();
  ReferenceCounts(const ReferenceCounts&) = delete;
  ReferenceCounts& operator=(const ReferenceCounts&) = delete;
  /// Puts each count back as it was when pinned, plus any references gained since the last `renew`.
  ~ReferenceCounts();

  /// Both note the counts in blocks of the model's heap. A locale also has its caches filled, since the first LP to
  /// use it would otherwise put them in its own memory.
  /// The first returns how many pages hold any block of `heap`, which is the model's or a part of it.
  std::size_t find_all(const ModelHeap& heap);
  void find_in(std::span<const AddressRange> blocks);
  /// Pins the counts found since the last call whose objects still live, and returns where they are.
  std::vector<AddressRange> pin();
  /// Returns the counts to their pinned value, from which rollbacks make them drift. Handlers may be running.
  void renew();
  /// The same, but the references gained are real, and are put back too. No handler may be running.
  void keep_gains();

 private:
  struct Pin {
    Address count;
    int before;
  };

  [[nodiscard]] bool is_loaded(Address address, std::size_t bytes) const;
  bool is_control_block(Address object);
  void examine(Address object);

  std::vector<AddressRange> segments_;
  /// By virtual table, whether it is a control block's.
  std::map<Address, bool> types_;
  std::vector<Address> control_blocks_;
  std::vector<Address> locales_;
  std::vector<Pin> pins_;
};

}  // namespace tw::engine
