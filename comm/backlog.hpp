// What has been accepted for sending and is not yet with the link.
#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "comm/frame.hpp"

namespace tw::comm {

class Backlog {
 public:
  /// A frame that the link was too busy to take.
  void add_frame(int rank, const FrameHeader& header, std::span<const std::byte> body);
  /// A packet that has to go in fragments.
  void add_large(int rank, const FrameHeader& header, std::span<const std::byte> packet);
  /// Gives the link what it will take, a bounded amount at a time, and returns the number of frames.
  std::size_t pump(Link& link);

  [[nodiscard]] bool empty() const { return queues_.empty(); }
  [[nodiscard]] std::size_t large_bytes() const { return large_bytes_; }

 private:
  struct Waiting {
    FrameHeader header;
    Bytes bytes;
    std::uint32_t packet_id = 0;
    std::uint32_t sent_bytes = 0;
  };
  /// Two queues, so that urgent frames never wait behind megabytes.
  struct Queues {
    std::deque<Waiting> frames;
    std::deque<Waiting> large;
  };

  std::size_t pump_large(Link& link, int rank, std::deque<Waiting>& large);

  std::map<int, Queues> queues_;
  std::size_t large_bytes_ = 0;
  std::uint32_t next_packet_id_ = 0;
};

}  // namespace tw::comm
