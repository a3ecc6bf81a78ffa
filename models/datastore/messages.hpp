// The events of the data store. Those between nodes vary in size, so they have a `serialize`.
#pragma once

#include <cereal/types/vector.hpp>
#include <tw/tw.hpp>
#include <vector>

#include "partition.hpp"

namespace datastore {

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
