// A Transport made of a channel that a heartbeat ticks.
#pragma once

#include "comm/mpi_group.hpp"

namespace tw::comm {

/// `heartbeat` and `world` must outlive the transport, and `channel` must record its failures in the heartbeat's latch.
std::unique_ptr<Transport> monitor_transport(std::unique_ptr<Channel> channel, bool uses_mpi, Heartbeat& heartbeat,
                                             MpiGroup& world);

/// Called by every rank together. Returns once each has exchanged a frame with its `peers`. Libraries connect on
/// first use, and give up at once if the network is down just then, whereas an open connection outlasts a short cut.
void open_connections(Channel& channel, const std::vector<int>& peers, Heartbeat& heartbeat, MpiGroup& world);

/// Called by every rank together. Afterwards no frame is in flight, and no peer needs this rank's link.
void drain(Channel& channel, Heartbeat& heartbeat, MpiGroup& world);

}  // namespace tw::comm
