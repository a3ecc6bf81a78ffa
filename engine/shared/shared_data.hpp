// The data that a model keeps outside its LPs, for the length of one run.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "engine/shared/memory_image.hpp"
#include "engine/shared/model_variables.hpp"
#include "engine/shared/reference_counts.hpp"
#include "preempt/cause.hpp"
#include "preempt/sync_observer.hpp"

namespace tw::engine {

/// Shared data is the model's globals and statics, and the heap and stack that it had before the first constructor.
/// Handlers may only read it. This class pins its reference counts, records it once the constructors have run, and
/// tells on request what has changed since. Locks, and what a one-time initialiser writes, are no change.
///
/// Make it before the first constructor. A process has at most one at a time.
class SharedData final : private preempt::SyncObserver {
 public:
  /// Each text is a list of names, and is empty if there are none.
  struct Findings {
    preempt::Cause changed;
    /// The thread-local variables that point into the memory of an LP.
    preempt::Cause thread_locals;
    /// Something in those lists points into the memory of an LP, where a rollback may leave it dangling.
    bool may_dangle = false;

    [[nodiscard]] bool empty() const { return changed.text().empty() && thread_locals.text().empty(); }
  };

  /// Ends the message of an event that `--check` fails for what `look` has found.
  static constexpr std::string_view kNamed = "A handler may write only its own LP";

  /// Without `watched`, only the reference counts are looked after and nothing is ever found. `caller_frame` is the
  /// lowest address of the model's part of the calling thread's stack, or null.
  /// Reference counts are looked for in `counted_heap`.
  SharedData(bool watched, const void* caller_frame, const ModelHeap& counted_heap = model_heap);
  SharedData(const SharedData&) = delete;
  SharedData& operator=(const SharedData&) = delete;
  ~SharedData() override;

  /// Null outside a run.
  static SharedData* current();

  /// Called by each thread that will run handlers. None of them may have ended when `look` is called.
  void add_this_thread();
  /// Before the constructors, if `look` is to find what they change, even in data that is shared on purpose. Unless
  /// `keep_record` follows, the references that they take then end with the run.
  void begin_constructors();
  /// If `look` then found nothing: that record serves for the events too.
  void keep_record() { keeps_record_ = true; }
  /// Call it after the constructors. With `after_each_event`, `look` is made cheap where the kernel can track writes.
  void begin_events(bool after_each_event);
  /// Call it every few seconds while handlers run, and before `finish`.
  void renew_pins();
  /// A handler uses this `std::pmr` pool. If the pool is shared data, that counts as a change.
  void note_pool_use(const void* pool);

  /// Takes the time of reading all shared data once. Handlers may be running.
  void look(Findings& findings);
  /// The same for the handler of a fatal signal: it takes no lock and allocates nothing.
  void look_unlocked(Findings& findings) const { find_changes(findings, false); }
  /// Lists what has come to point into the memory of an LP since before the constructors, whoever wrote it. Looks
  /// only at variables and small blocks. As `look_unlocked`, it takes no lock.
  void list_pointers_into_lps(preempt::Cause& text) const;

  // For `RegistryLock`. Relaxed: the flag only decides whether to take the mutex.
  void look_for_registry();
  [[nodiscard]] bool has_registry() const { return has_registry_.load(std::memory_order_relaxed); }
  std::timed_mutex& registry_mutex() { return registry_mutex_; }

 private:
  void will_use(const volatile void* object, std::size_t bytes) override;
  void initialiser_begins(const void* flag, Initialiser kind) override;
  void initialiser_ends(const void* flag) override;

  [[nodiscard]] bool contains(Address address) const;
  [[nodiscard]] std::vector<MemoryImage> make_images(bool small_blocks_only) const;
  void capture(MemoryImage& image, std::size_t most_copies) const;
  void pin_and_record();
  void find_changes(Findings& findings, bool use_threads) const;
  void accept_writes(Initialiser kind);
  void watch_new_blocks();
  void exclude(AddressRange range);

  /// Empty where the data is not watched.
  std::optional<ModelVariables> variables_;
  AddressRange stack_;
  /// Before the constructors, which may add a few.
  std::size_t heap_pages_ = 0;
  /// Ranges lately given to `will_use`, which spare it the mutex.
  std::array<std::atomic<std::uint64_t>, 1024> lately_used_{};
  /// The first shared pool that a handler used, or 0. Relaxed: it guards nothing.
  std::atomic<Address> used_pool_{0};
  std::atomic<bool> has_registry_{false};
  std::timed_mutex registry_mutex_;

  std::mutex mutex_;
  ReferenceCounts counts_;
  std::vector<MemoryImage> before_constructors_;
  std::vector<MemoryImage> images_;
  std::set<AddressRange> excluded_;
  std::vector<AddressRange> pinned_;
  std::vector<Address> thread_local_bases_;
  bool recorded_ = false;
  bool keeps_record_ = false;

  /// The one-time initialisers that are running on any thread, and the blocks that they have left.
  int initialisers_ = 0;
  std::vector<AddressRange> new_blocks_;
  std::size_t pages_read_for_initialisers_ = 0;

  std::unique_ptr<PageWatch> page_watch_;
  long page_faults_ = 0;
};

}  // namespace tw::engine
