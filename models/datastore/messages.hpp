// The events of the data store. Those between nodes vary in size, so they have a `serialize`.
#pragma once

#include <cereal/types/vector.hpp>
#include <tw/tw.hpp>
#include <vector>

#include "partition.hpp"

namespace datastore {

struct Access {
  tw::LpId node = 0;
  Key key = 0;
  bool writes = false;

  [[nodiscard]] bool has_item_of(const Access& other) const { return node == other.node && key == other.key; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(node, key, writes);
  }
};

struct RemoteAccess {
  TransactionId transaction = 0;
  Key key = 0;
  bool writes = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(transaction, key, writes);
  }
};

struct Verdict {
  TransactionId transaction = 0;
  bool agreed = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(transaction, agreed);
  }
};

/// New transactions arrive at their home node.
struct Batch {};

/// One transaction of a trace arrives at its home node.
struct Transaction {
  std::vector<Access> accesses;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(accesses);
  }
};

/// The replayer reads its next stretch of the trace.
struct ReadOn {};

/// All that one batch asks of one other node.
struct Request {
  tw::LpId home = 0;
  std::vector<RemoteAccess> accesses;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(home, accesses);
  }
};

/// Whether each access got its lock. A node also sends itself one, for when its own part of a batch is done.
struct Reply {
  std::vector<Verdict> votes;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(votes);
  }
};

/// Whether each transaction commits.
struct Decision {
  std::vector<Verdict> outcomes;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(outcomes);
  }
};

}  // namespace datastore
