// The inputs of a simulated machine: what things cost, and what goes wrong.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::simulated {

/// In virtual time. Every thread has a core of its own. An event costs what its handler passes to `compute`.
struct Costs {
  std::int64_t clock_read_ns = 20;
  /// One step of a worker, beside its events; one pass of the control program, beside its packets.
  std::int64_t step_ns = 100;
  std::int64_t pass_ns = 100;
  /// Pushing a batch into a mailbox, and reading one mailbox in a scan.
  std::int64_t push_ns = 0;
  std::int64_t scan_ns = 0;
  /// What a thread that found nothing to do waits before it looks again.
  std::int64_t idle_ns = 200;
  /// It also waits this share of the time since any event began, which makes a long lull cheap to simulate.
  double idle_share_of_lull = 0;

  /// For each frame and each of its bytes: to the sender, and again to the receiver.
  std::int64_t packet_ns = 200;
  double packing_ns_per_byte = 0;
  std::int64_t latency_ns = 2'000;
  double bytes_per_ns = 10;
  std::size_t batch_bytes = 4024;
  /// The credit that each peer starts with, which may grow to its square; or 0 for what a real channel gives.
  int credit_frames = 0;

  std::int64_t interrupt_latency_ns = 2'000;
  /// To the sender of an IPI, and to the thread that takes an IPI or a tick.
  std::int64_t interrupt_send_ns = 500;
  std::int64_t interrupt_take_ns = 1'500;
  std::int64_t tick_period_ns = 100'000;
};

/// None of these may change a result. Each delay is drawn between nothing and its longest, short ones most often.
struct Faults {
  /// A packet that is held up is overtaken by later ones.
  double packet_delay_chance = 0;
  std::int64_t longest_packet_delay_ns = 0;
  double credit_refusal_chance = 0;
  double busy_link_chance = 0;

  /// At each switch point, for the thread that reaches it and for its whole rank.
  double thread_stall_chance = 0;
  double rank_stall_chance = 0;
  std::int64_t longest_stall_ns = 0;

  std::int64_t longest_interrupt_delay_ns = 0;
  /// For each call of `compute`: the flag is raised and an interrupt sent, for nothing.
  double spurious_interrupt_chance = 0;
};

}  // namespace tw::simulated
