// The LP: a node that holds a partition, and is home to the transactions that arrive there.
#pragma once

#include <algorithm>
#include <cereal/types/map.hpp>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <tw/tw.hpp>
#include <utility>
#include <vector>

#include "messages.hpp"
#include "partition.hpp"
#include "setup.hpp"

namespace datastore {

class Node {
 public:
  using Events = tw::Events<Batch, Transaction, Request, Reply, Decision>;
  static constexpr bool movable = true;

  Node(tw::Context& ctx, const Setup& setup) : setup_(setup), partition_(setup.partition_size) {
    if (setup.replay.empty()) await_batch(ctx);
  }

  void on(tw::Context& ctx, const Batch& /*batch*/) {
    await_batch(ctx);
    serve(ctx, setup_.batch, setup_.accesses, [&](std::size_t /*round*/) { return draw_access(ctx); });
  }

  void on(tw::Context& ctx, const Transaction& transaction) {
    serve(ctx, 1, transaction.accesses.size(), [&](std::size_t round) { return transaction.accesses[round]; });
  }

  void on(tw::Context& ctx, const Request& request) {
    Reply reply;
    for (const RemoteAccess& access : request.accesses) {
      reply.votes.push_back({access.transaction, partition_.acquire(access.transaction, access.key, access.writes)});
    }
    ctx.send(request.home, occupy_cpu(ctx, request.accesses.size()) + setup_.network_delay, reply);
  }

  void on(tw::Context& ctx, const Reply& reply) {
    std::map<tw::LpId, Decision> decisions;
    for (const auto& [id, agreed] : reply.votes) {
      Open& open = open_.at(id);
      open.commits = open.commits && agreed;
      if (--open.votes_awaited > 0) continue;
      partition_.settle(id, open.commits);
      for (const tw::LpId node : open.participants) decisions[node].outcomes.push_back({id, open.commits});
      report(ctx, open);
      open_.erase(id);
    }
    for (const auto& [node, decision] : decisions) ctx.send(node, setup_.network_delay, decision);
  }

  void on(tw::Context& /*ctx*/, const Decision& decision) {
    for (const auto& [id, commits] : decision.outcomes) partition_.settle(id, commits);
  }

  void finish(tw::Context& ctx) const {
    ctx.count(setup_.unfinished, std::ssize(open_));
    ctx.count(setup_.data_sum, partition_.sum());
    const tw::Time measured = ctx.now() - setup_.warmup;
    if (measured > 0) ctx.observe(setup_.throughput, static_cast<double>(measured_commits_) / measured);
  }

  void reset_statistics() { measured_commits_ = 0; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(partition_, open_, started_, measured_commits_, cpu_free_at_);
  }

 private:
  /// A transaction while its batch is served. It has one record for each round, null where it had nothing to do.
  struct Running {
    TransactionId id = 0;
    std::vector<std::unique_ptr<Access>> records;
    bool conflicted = false;
  };

  /// A transaction that waits for votes: one from this node, and one for each remote access.
  struct Open {
    tw::Time since = 0;
    std::uint32_t votes_awaited = 1;
    std::uint32_t writes = 0;
    bool commits = true;
    std::vector<tw::LpId> participants;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(since, votes_awaited, writes, commits, participants);
    }
  };

  void await_batch(tw::Context& ctx) const {
    const tw::Time gap = ctx.random().exponential(setup_.batch_gap);
    if (ctx.now() + gap < setup_.arrivals_until) ctx.schedule(gap, Batch{});
  }

  /// Runs a batch that has just arrived. `next_access(round)` gives one transaction's access in that round.
  template <class NextAccess>
  void serve(tw::Context& ctx, std::uint32_t transactions, std::size_t rounds, NextAccess next_access) {
    ctx.count(setup_.transactions, transactions);
    std::vector<Running> batch(transactions);
    for (Running& running : batch) {
      running.id = started_++ * ctx.lp_count() + ctx.self();
      running.records.resize(rounds);
      if (setup_.clustered_allocation)
        std::ranges::generate(running.records, [] { return std::make_unique<Access>(); });
    }

    std::size_t turns = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      for (Running& running : batch) {
        if (running.conflicted) continue;
        take_turn(ctx, running, round, next_access(round));
        ++turns;
      }
    }
    const tw::Time done = occupy_cpu(ctx, turns);

    Reply own;
    std::map<tw::LpId, Request> requests;
    for (const Running& running : batch) {
      own.votes.push_back({running.id, !running.conflicted});
      Open& open = open_[running.id];
      open.since = ctx.now();
      if (!running.conflicted) ask_others(ctx, running, open, requests);
    }
    ctx.send(ctx.self(), done, own);
    for (const auto& [node, request] : requests) ctx.send(node, done + setup_.network_delay, request);
  }

  /// Queues for the node's one CPU, and returns how long from now the accesses end.
  tw::Time occupy_cpu(const tw::Context& ctx, std::size_t accesses) {
    cpu_free_at_ = std::max(cpu_free_at_, ctx.now()) + static_cast<double>(accesses) * setup_.access_time;
    return cpu_free_at_ - ctx.now();
  }

  Access draw_access(tw::Context& ctx) const {
    tw::Random& random = ctx.random();
    tw::LpId node = ctx.self();
    if (ctx.lp_count() > 1 && !random.chance(setup_.locality)) {
      node = static_cast<tw::LpId>((node + 1 + random.below(ctx.lp_count() - 1)) % ctx.lp_count());
    }
    return {node, setup_.popularity.draw(random), random.chance(setup_.write_fraction)};
  }

  /// A local access takes its lock now; a remote one is only noted.
  void take_turn(const tw::Context& ctx, Running& running, std::size_t round, const Access& access) {
    const auto same_item = [&](const auto& old) { return old && old->has_item_of(access); };
    std::unique_ptr<Access>& record = running.records[round];
    if (std::any_of(running.records.begin(), running.records.begin() + static_cast<std::ptrdiff_t>(round), same_item)) {
      record.reset();
      return;
    }
    if (!record) record = std::make_unique<Access>();
    *record = access;
    if (access.node == ctx.self() && !partition_.acquire(running.id, access.key, access.writes)) {
      running.conflicted = true;
      partition_.settle(running.id, false);
    }
  }

  static void ask_others(const tw::Context& ctx, const Running& running, Open& open,
                         std::map<tw::LpId, Request>& requests) {
    for (const std::unique_ptr<Access>& access : running.records) {
      if (!access) continue;
      if (access->writes) ++open.writes;
      if (access->node == ctx.self()) continue;
      Request& request = requests[access->node];
      request.home = ctx.self();
      if (request.accesses.empty() || request.accesses.back().transaction != running.id) {
        open.participants.push_back(access->node);
      }
      request.accesses.push_back({running.id, access->key, access->writes});
      ++open.votes_awaited;
    }
  }

  void report(tw::Context& ctx, const Open& open) {
    if (!open.commits) return ctx.count(setup_.aborts);
    ctx.count(setup_.commits);
    ctx.count(setup_.writes_committed, open.writes);
    ctx.observe(setup_.latency, ctx.now() - open.since);
    if (ctx.now() >= setup_.warmup) ++measured_commits_;
  }

  const Setup& setup_;
  Partition partition_;
  std::map<TransactionId, Open> open_;
  std::uint64_t started_ = 0;
  std::uint64_t measured_commits_ = 0;
  tw::Time cpu_free_at_ = 0;
};

}  // namespace datastore
