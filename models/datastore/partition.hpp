// One node's share of the data, under two-phase locking that never waits.
#pragma once

#include <cereal/types/map.hpp>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <map>
#include <vector>

namespace datastore {

using TransactionId = std::uint64_t;
using Key = std::uint32_t;

class Partition {
 public:
  explicit Partition(Key keys) : items_(keys) {}

  /// Locks the key and reads it. False on a conflict. A transaction asks for a key at most once.
  bool acquire(TransactionId transaction, Key key, bool writes) {
    Item& item = items_[key];
    if (item.readers == kWriteLocked || (writes && item.readers > 0)) return false;
    item.readers = writes ? kWriteLocked : item.readers + 1;
    locks_[transaction].push_back({key, item.value});
    return true;
  }

  /// Frees the transaction's locks. A commit first writes one more than it read, so a lost update would show in
  /// `sum`.
  void settle(TransactionId transaction, bool commits) {
    const auto held = locks_.extract(transaction);
    if (!held) return;
    for (const Lock& lock : held.mapped()) {
      Item& item = items_[lock.key];
      const bool writes = item.readers == kWriteLocked;
      if (writes && commits) item.value = lock.value_read + 1;
      item.readers = writes ? 0 : item.readers - 1;
    }
  }

  [[nodiscard]] std::int64_t sum() const {
    std::int64_t total = 0;
    for (const Item& item : items_) total += item.value;
    return total;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(items_, locks_);
  }

 private:
  static constexpr std::uint32_t kWriteLocked = UINT32_MAX;

  struct Item {
    std::uint32_t value = 0;
    std::uint32_t readers = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(value, readers);
    }
  };

  struct Lock {
    Key key = 0;
    std::uint32_t value_read = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(key, value_read);
    }
  };

  std::vector<Item> items_;
  std::map<TransactionId, std::vector<Lock>> locks_;
};

}  // namespace datastore
