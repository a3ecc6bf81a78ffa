// Typed values through the cluster's collectives.
#pragma once

#include <optional>
#include <string>

#include "comm/cluster.hpp"
#include "engine/job/packing.hpp"

namespace tw::engine {

/// On rank 0, every rank's `mine`, folded in rank order by `merge(T& all, const T& more)`; on the others, `mine`.
/// `merge` must be associative, since `more` may itself be the fold of several consecutive ranks.
template <class T, class Merge>
T combine_on_rank_0(comm::Cluster& cluster, T mine, Merge merge) {
  // A rank that merges for others does so in a copy, since it returns its own value.
  std::optional<T> subtree;
  detail::ByteSink sink;
  cluster.reduce(
      [&](const comm::Bytes& more) {
        if (cluster.rank() != 0 && !subtree) subtree.emplace(unpack<T>(pack(mine)));
        merge(subtree ? *subtree : mine, unpack<T>(more));
      },
      [&] {
        detail::Writer{sink}(subtree ? *subtree : mine);
        return sink.bytes();
      });
  return mine;
}

/// Rank 0's `value`, on every rank.
template <class T>
T from_rank_0(comm::Cluster& cluster, T value) {
  if (cluster.size() == 1) return value;
  detail::ByteSink sink;
  if (cluster.rank() == 0) detail::Writer{sink}(value);
  return unpack<T>(cluster.broadcast(sink.bytes()));
}

/// Rank 0's fold, on every rank. Not for a value that grows with the ranks: its copies would grow with their square.
template <class T, class Merge>
T combine(comm::Cluster& cluster, T mine, Merge merge) {
  return from_rank_0(cluster, combine_on_rank_0(cluster, std::move(mine), merge));
}

/// How a run ends other than by its model's choice.
struct Error {
  int status = 0;
  std::string message;

  explicit operator bool() const { return status != 0; }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(status, message);
  }
};

/// Returns, on every rank, the error of the lowest rank that has one.
inline Error first_error(comm::Cluster& cluster, Error mine) {
  const comm::Bytes first = cluster.first_nonempty(mine ? pack(mine) : comm::Bytes{});
  return first.empty() ? std::move(mine) : unpack<Error>(first);
}

}  // namespace tw::engine
