#include "comm/group.hpp"

#include <algorithm>
#include <cstring>

#include "comm/transport.hpp"

namespace tw::comm {
namespace {

/// A rank's parent is the rank with its lowest nonzero digit, in base kRadix, set to zero. `rank` is not 0.
int parent_of(int rank) {
  std::int64_t span = Group::kRadix;
  while (rank % span == 0) span *= Group::kRadix;
  return static_cast<int>(rank - rank % span);
}

/// In rank order.
std::vector<int> children_of(int rank, int size) {
  std::vector<int> children;
  for (std::int64_t step = 1; step < size && rank % (step * Group::kRadix) == 0; step *= Group::kRadix) {
    for (int digit = 1; digit < Group::kRadix && rank + digit * step < size; ++digit) {
      children.push_back(static_cast<int>(rank + digit * step));
    }
  }
  return children;
}

/// The collectives' own messages are plain arrays of these numbers.
std::int64_t number_at(const Bytes& array, std::size_t index) {
  std::int64_t number = 0;
  if (index >= array.size() / sizeof number) throw NetworkError("a message from another rank is cut short");
  std::memcpy(&number, array.data() + index * sizeof number, sizeof number);
  return number;
}

std::vector<Bytes> split(std::span<const std::byte> joined, const Bytes& lengths) {
  std::vector<Bytes> parts(lengths.size() / sizeof(std::int64_t));
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto length = static_cast<std::size_t>(number_at(lengths, index));
    if (length > joined.size()) throw NetworkError("a message from another rank is cut short");
    const std::span part = joined.first(length);
    parts[index].assign(part.begin(), part.end());
    joined = joined.subspan(length);
  }
  return parts;
}

}  // namespace

void Group::reduce(const std::function<void(Bytes)>& merge, const std::function<std::span<const std::byte>()>& result) {
  for (const int child : children_of(rank(), size())) merge(receive(child));
  if (rank() != 0) send(parent_of(rank()), result());
}

Bytes Group::broadcast(std::span<const std::byte> from_rank_0) {
  Bytes bytes = rank() == 0 ? Bytes(from_rank_0.begin(), from_rank_0.end()) : receive(parent_of(rank()));
  // The last children have the deepest subtrees, so they are served first.
  std::vector<int> children = children_of(rank(), size());
  std::ranges::reverse(children);
  for (const int child : children) send(child, bytes);
  return bytes;
}

Bytes Group::first_nonempty(std::span<const std::byte> mine) {
  Bytes first(mine.begin(), mine.end());
  const auto keep_first = [&](Bytes later) {
    if (first.empty()) first = std::move(later);
  };
  reduce(keep_first, [&] { return std::span{first}; });
  return broadcast(first);
}

std::int64_t Group::sum(std::int64_t mine) {
  const auto total = std::as_bytes(std::span{&mine, 1});
  reduce([&](const Bytes& more) { mine += number_at(more, 0); }, [&] { return total; });
  return number_at(broadcast(total), 0);
}

Bytes Group::concatenate(std::span<const std::byte> mine) {
  Bytes joined(mine.begin(), mine.end());
  reduce([&](const Bytes& more) { joined.insert(joined.end(), more.begin(), more.end()); },
         [&] { return std::span{joined}; });
  if (rank() != 0) return {};
  return joined;
}

void Group::exchange(const std::function<Bytes(int rank)>& bytes_for, const std::function<void(const Bytes&)>& take) {
  // In each turn, the ranks whose numbers add up to it meet.
  for (int turn = 0; turn < size(); ++turn) {
    const int other = (turn + size() - rank()) % size();
    if (other < rank()) take(receive(other));
    if (other != rank()) send(other, bytes_for(other));
    if (other > rank()) take(receive(other));
  }
}

std::vector<Bytes> Group::gather(std::span<const std::byte> mine) {
  const std::int64_t length = std::ssize(mine);
  const Bytes lengths = concatenate(std::as_bytes(std::span{&length, 1}));
  return split(concatenate(mine), lengths);
}

std::vector<Bytes> Group::gather_everywhere(std::span<const std::byte> mine) {
  const std::int64_t length = std::ssize(mine);
  const Bytes lengths = broadcast(concatenate(std::as_bytes(std::span{&length, 1})));
  return split(broadcast(concatenate(mine)), lengths);
}

}  // namespace tw::comm
