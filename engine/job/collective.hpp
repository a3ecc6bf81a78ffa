// Typed values through the cluster's collectives.
#pragma once

#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <tw/detail/archive.hpp>

#include "comm/cluster.hpp"

namespace tw::engine {

template <class T>
T unpack(std::span<const std::byte> bytes) {
  T value{};
  detail::Reader{bytes}(value);
  return value;
}

/// On rank 0, every rank's `mine`, folded in rank order by `merge(T& all, const T& more)`; on the others, `mine`.
template <class T, class Merge>
T combine_on_rank_0(comm::Cluster& cluster, T mine, Merge merge) {
  detail::ByteSink sink;
  detail::Writer{sink}(mine);
  const std::vector<comm::Bytes> all = cluster.gather(sink.bytes());
  for (std::size_t rank = 1; rank < all.size(); ++rank) merge(mine, unpack<T>(all[rank]));
  return mine;
}

/// Rank 0's fold, on every rank. Not for a value that grows with the ranks: its copies would grow with their square.
template <class T, class Merge>
T combine(comm::Cluster& cluster, T mine, Merge merge) {
  if (cluster.size() == 1) return mine;
  T all = combine_on_rank_0(cluster, std::move(mine), merge);
  detail::ByteSink sink;
  if (cluster.rank() == 0) detail::Writer{sink}(all);
  return unpack<T>(cluster.broadcast(sink.bytes()));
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

/// That of the first rank that has any.
inline Error first_error(comm::Cluster& cluster, Error mine) {
  return combine(cluster, std::move(mine), [](Error& all, const Error& more) {
    if (!all) all = more;
  });
}

}  // namespace tw::engine
