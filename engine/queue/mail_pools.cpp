#include "engine/queue/mail_pools.hpp"

namespace tw::engine {

MailPools::MailPools(std::span<const int> thread_nodes, int own_node, const Partition& partition, MemoryBudget& budget)
    : partition_(partition) {
  for (const int node : thread_nodes)
    by_thread_.push_back(node == own_node ? nullptr : &by_node_.try_emplace(node, budget, node).first->second);
}

MailPools::OnNode* MailPools::pools_for(int worker) const {
  // A worker beyond the threads was made on this one.
  return worker == Partition::kOtherRank ? nullptr : by_thread_[static_cast<std::size_t>(worker) % by_thread_.size()];
}

ChunkPool& MailPools::chunks_for(int worker, ChunkPool& own) {
  OnNode* const pools = pools_for(worker);
  return pools != nullptr ? pools->chunks : own;
}

PayloadPool& MailPools::payloads_for(LpId destination, PayloadPool& own) {
  OnNode* const pools = pools_for(partition_.worker_of(destination));
  return pools != nullptr ? pools->payloads : own;
}

void MailPools::trim() {
  for (auto& [node, pools] : by_node_) {
    pools.chunks.trim();
    pools.payloads.trim();
  }
}

}  // namespace tw::engine
