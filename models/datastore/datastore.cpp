// An in-memory key-value store whose nodes run transactions over partitioned data.
#include <limits>
#include <tw/tw.hpp>

#include "node.hpp"
#include "replayer.hpp"
#include "setup.hpp"
#include "trace.hpp"

namespace {

void add_replayer(tw::Simulation& sim, tw::Model& model, const datastore::Setup& setup) {
  for (const char* flag : {"--batch", "--batch-gap", "--accesses", "--locality", "--skew", "--write-fraction"}) {
    if (sim.given(flag))
      throw tw::InputError(fmt::format("{} describes a drawn workload, which --replay replaces", flag));
  }
  sim.default_end_time(std::numeric_limits<tw::Time>::infinity());
  const datastore::Trace trace{setup.replay.string(), sim.map_input(setup.replay), setup.nodes, setup.partition_size};
  datastore::Replayer::check(trace, std::min(sim.end_time(), setup.arrivals_until));
  model.add<datastore::Replayer>(1, trace, setup.arrivals_until);
}

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"datastore", "A distributed in-memory store of keys, with transactions"};
  datastore::Setup setup;
  sim.option("--nodes", setup.nodes, "Number of nodes").at_least(1);
  sim.option("--partition-size", setup.partition_size, "Keys on each node").between(1, 100'000'000);
  sim.option("--batch", setup.batch, "Transactions in a batch").between(1, 1000).branchable();
  sim.option("--accesses", setup.accesses, "Accesses of a transaction").between(1, 1000).branchable();
  sim.option("--locality", setup.locality, "Chance that an access is to the home node's partition")
      .between(0, 1)
      .branchable();
  sim.option("--skew", setup.skew, "Zipf exponent of the keys' popularity; 0 is even").between(0, 100).branchable();
  sim.option("--write-fraction", setup.write_fraction, "Chance that an access writes").between(0, 1).branchable();
  sim.option("--clustered-allocation", setup.clustered_allocation, "Allocate a batch's records first, not turn by turn")
      .branchable();
  sim.option("--batch-gap", setup.batch_gap, "Mean seconds between a node's batches").positive().branchable();
  sim.option("--access-time", setup.access_time, "CPU seconds of an access").between(0, 1e12).branchable();
  sim.option("--network-delay", setup.network_delay, "Seconds from one node to another").between(0, 1e12).branchable();
  sim.option("--arrivals-until", setup.arrivals_until, "Time after which no batch arrives").at_least(0);
  sim.option("--replay", setup.replay, "Take the transactions from this CSV file of time, node, key and operation");
  sim.default_end_time(7);

  setup.transactions = sim.counter("transactions", "Transactions that arrived");
  setup.commits = sim.counter("commits", "Transactions that committed");
  setup.aborts = sim.counter("aborts", "Transactions that met a conflict");
  setup.unfinished = sim.counter("unfinished", "Transactions undecided at the end");
  setup.writes_committed = sim.counter("writes_committed", "Writes of the committed transactions");
  setup.data_sum = sim.counter("data_sum", "Sum of all values at the end; each write adds 1");
  setup.latency = sim.tally("latency", "Seconds from arrival to commit");
  setup.throughput = sim.tally("throughput", "Commits a second of each node");

  return sim.run(argc, argv, [&](tw::Model& model) {
    if (setup.replay.empty()) setup.popularity = {setup.partition_size, setup.skew};
    setup.warmup = sim.warmup();
    model.add<datastore::Node>(setup.nodes, setup);
    if (!setup.replay.empty()) add_replayer(sim, model, setup);
  });
}
