// The collectives, written once over messages between two members, for real and simulated clusters alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tw::comm {

using Bytes = std::vector<std::byte>;

struct Parcel {
  int rank;
  Bytes bytes;
};

/// Ranks numbered from 0, arranged in a tree whose root is rank 0. Each subtree holds consecutive ranks, starting at
/// its own root, so a reduction merges in rank order. In one pass over the tree, no rank exchanges more than
/// kRadix - 1 messages for each level.
///
/// All ranks call the same collectives in the same order. The calls wait without spinning, and throw NetworkError.
class Group {
 public:
  /// The tree is wide, since each level costs a turn of the scheduler where ranks share cores.
  static constexpr int kRadix = 16;

  virtual ~Group() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// The one reduction. Calls `merge` with the result of each of this rank's subtrees, in rank order. Then, except on
  /// rank 0, sends `result()` up the tree. Merging must be associative, and need not be commutative.
  void reduce(const std::function<void(Bytes)>& merge, const std::function<std::span<const std::byte>()>& result);
  /// Returns rank 0's bytes on every rank.
  Bytes broadcast(std::span<const std::byte> from_rank_0);

  /// Returns, on every rank, the bytes of the lowest rank that has any. This is how the first error wins.
  Bytes first_nonempty(std::span<const std::byte> mine);
  /// Returns the total on every rank, so it is also a barrier.
  std::int64_t sum(std::int64_t mine);
  /// Returns the total of the lower ranks in this rank's block. Blocks have `block_size` ranks, a power of kRadix.
  std::int64_t sum_before(std::int64_t mine, int block_size);
  /// Returns every rank's bytes, by rank, on rank 0, and nothing on the others. The result grows with the ranks, so
  /// prefer a reduction whose result does not.
  std::vector<Bytes> gather(std::span<const std::byte> mine);
  /// The same, but on every rank.
  std::vector<Bytes> gather_everywhere(std::span<const std::byte> mine);
  /// Takes each parcel to its rank, and returns those that were for this one. A parcel makes one hop for each digit of
  /// the distance, in base kRadix, so a rank sends no more messages than in a pass over the tree.
  std::vector<Bytes> exchange(std::vector<Parcel> parcels);

  // A stream up the tree. Every rank but 0 pushes pieces, and then an empty one; its parent pulls them all. No rank has
  // more than one piece on its way.
  [[nodiscard]] std::vector<int> children() const;
  void push(std::span<const std::byte> piece);
  Bytes pull(int child);

 protected:
  /// Messages from one rank to another arrive in order. `send` may wait for the matching `receive`.
  virtual void send(int rank, std::span<const std::byte> bytes) = 0;
  virtual Bytes receive(int rank) = 0;

 private:
  /// Returns all ranks' bytes, end to end, on rank 0.
  Bytes concatenate(std::span<const std::byte> mine);
};

}  // namespace tw::comm
