#include "comm/group.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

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
std::int64_t number_at(std::span<const std::byte> array, std::size_t index) {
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

void append_number(Bytes& array, std::int64_t number) {
  const auto bytes = std::as_bytes(std::span{&number, 1});
  array.insert(array.end(), bytes.begin(), bytes.end());
}

/// Removes the parcels that `leaves` picks, and returns them as one message.
Bytes pack_parcels(std::vector<Parcel>& parcels, const std::function<bool(int rank)>& leaves) {
  Bytes message;
  std::erase_if(parcels, [&](const Parcel& parcel) {
    if (!leaves(parcel.rank)) return false;
    append_number(message, parcel.rank);
    append_number(message, std::ssize(parcel.bytes));
    message.insert(message.end(), parcel.bytes.begin(), parcel.bytes.end());
    return true;
  });
  return message;
}

void unpack_parcels(std::span<const std::byte> message, std::vector<Parcel>& parcels) {
  while (!message.empty()) {
    const auto rank = static_cast<int>(number_at(message, 0));
    const auto length = static_cast<std::size_t>(number_at(message, 1));
    message = message.subspan(2 * sizeof(std::int64_t));
    if (length > message.size()) throw NetworkError("a message from another rank is cut short");
    const std::span bytes = std::exchange(message, message.subspan(length)).first(length);
    parcels.push_back({rank, {bytes.begin(), bytes.end()}});
  }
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

std::int64_t Group::sum_before(std::int64_t mine, int block_size) {
  std::vector<int> below = children();
  std::erase_if(below, [&](int child) { return child % block_size == 0; });
  // The totals before each subtree, from this rank on.
  std::vector<std::int64_t> starts{mine};
  for (const int child : below) starts.push_back(starts.back() + number_at(receive(child), 0));

  std::int64_t before = 0;
  if (rank() % block_size != 0) {
    send(parent_of(rank()), std::as_bytes(std::span{&starts.back(), 1}));
    before = number_at(receive(parent_of(rank())), 0);
  }
  for (std::size_t i = 0; i < below.size(); ++i) send(below[i], std::as_bytes(std::span{&(starts[i] += before), 1}));
  return before;
}

std::vector<Bytes> Group::exchange(std::vector<Parcel> parcels) {
  for (std::int64_t step = 1; step < size(); step *= kRadix) {
    for (int digit = 1; digit < kRadix && digit * step < size(); ++digit) {
      const auto hop = static_cast<int>(digit * step);
      const Bytes leaving =
          pack_parcels(parcels, [&](int to) { return (to - rank() + size()) % size() / step % kRadix == digit; });
      // A send may wait for its receive. Each ring of these hops has ranks of both kinds, so none can deadlock.
      const bool sends_first = rank() / hop % 2 == 0;
      if (sends_first) send((rank() + hop) % size(), leaving);
      unpack_parcels(receive((rank() - hop + size()) % size()), parcels);
      if (!sends_first) send((rank() + hop) % size(), leaving);
    }
  }
  std::vector<Bytes> arrived;
  arrived.reserve(parcels.size());
  for (Parcel& parcel : parcels) arrived.push_back(std::move(parcel.bytes));
  return arrived;
}

std::vector<int> Group::children() const { return children_of(rank(), size()); }

void Group::push(std::span<const std::byte> piece) {
  send(parent_of(rank()), piece);
  if (!piece.empty()) receive(parent_of(rank()));
}

Bytes Group::pull(int child) {
  Bytes piece = receive(child);
  if (!piece.empty()) send(child, {});
  return piece;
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
