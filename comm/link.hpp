// What a communication library has to provide: small frames, reliably, in any order.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "comm/cluster.hpp"

namespace tw::comm {

/// With Open MPI's own header, a frame stays within the 4096 bytes that it sends without a handshake.
inline constexpr std::size_t kFrameBytes = 4032;
/// How many receives a transport's link keeps posted. The library holds any further frames.
inline constexpr std::size_t kPostedReceives = 32;

/// The library has reported an error, and the link is of no more use.
class LinkFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No call waits, and any may throw LinkFailure. A link limits nothing: flow control is Channel's.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// What the other ranks need to reach this one.
  [[nodiscard]] virtual Bytes address() const { return {}; }
  /// Takes every rank's address, by rank.
  virtual void set_addresses(const std::vector<Bytes>& /*addresses*/) {}
  /// Called once every rank has exchanged a frame with every other, which a large job never waits for.
  virtual void note_all_connected() {}

  /// Copies and sends `head` and `body` as one frame, or returns false if the library is busy.
  [[nodiscard]] virtual bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) = 0;
  /// Makes progress, and returns a frame that lasts until the next `receive`, or nothing.
  virtual std::span<const std::byte> receive() = 0;
  /// The number of frames that the library has not finished sending.
  virtual std::size_t sending() = 0;
  /// Called until it returns true, once no frame is in flight anywhere, and while the peers still make progress.
  virtual bool try_disconnect() { return true; }
};

/// Where a link is on its host.
struct HostPlace {
  /// Among the host's ranks.
  int rank = 0;
  int ranks = 1;
  /// Among the rank's links.
  int channel = 0;
  bool is_only_host = true;
};

/// These two load their library, and throw Unavailable or LinkFailure if it cannot be used.
std::unique_ptr<Link> open_ucx_link(int ranks);
std::unique_ptr<Link> open_ofi_link(const HostPlace& place);

}  // namespace tw::comm
