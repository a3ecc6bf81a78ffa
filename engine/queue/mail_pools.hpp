// One sender's memory for mail to the workers of other NUMA nodes.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/host/payload_pool.hpp"
#include "engine/lp/partition.hpp"
#include "engine/queue/chunk.hpp"

namespace tw::engine {

/// A write to another node goes into the writer's cache, but a read from one has to wait. So mail lies on its
/// receiver's node. The pools are still the sender's own, so it takes from them without a lock.
class MailPools {
 public:
  /// `thread_nodes` has the node of each of the rank's threads. `own_node` is the sender's, or `kAnyNode` for a
  /// channel, which any thread may serve.
  MailPools(std::span<const int> thread_nodes, int own_node, const Partition& partition, MemoryBudget& budget);
  MailPools(const MailPools&) = delete;
  MailPools& operator=(const MailPools&) = delete;

  /// Both give `own` where the receiver is on the sender's node, or on another rank.
  ChunkPool& chunks_for(int worker, ChunkPool& own);
  PayloadPool& payloads_for(LpId destination, PayloadPool& own);

  /// Unmaps the slabs that are wholly free. No other call may run meanwhile.
  void trim();

 private:
  struct OnNode {
    OnNode(MemoryBudget& budget, int node) : chunks(budget, node), payloads(budget, node) {}
    ChunkPool chunks;
    PayloadPool payloads;
  };

  [[nodiscard]] OnNode* pools_for(int worker) const;

  const Partition& partition_;
  std::map<int, OnNode> by_node_;
  /// Null for the threads of the sender's node.
  std::vector<OnNode*> by_thread_;
};

}  // namespace tw::engine
