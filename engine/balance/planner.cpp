#include "engine/balance/planner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/balance/lookahead.hpp"
#include "engine/balance/scotch.hpp"

namespace tw::engine {
namespace {

/// The last is held out.
constexpr std::size_t kPeriods = 4;
constexpr std::size_t kHeldOutMessageGap = 4;

/// What a message of the median delay costs between workers and between ranks, and at least this share of an event, for
/// the rollbacks that it may cause.
constexpr double kBetweenWorkersNs = 80;
constexpr double kBetweenRanksNs = 200;
constexpr double kRollbackShareOfEvent = 0.15;
/// An edge of the median delay has this weight. It goes with the inverse root of the delay, up to twice or half this.
constexpr double kMedianEdgeWeight = 4;
/// A handful of sampled messages must not bear the whole cost of the rollbacks.
constexpr double kFewestCutWeight = 200 * kMedianEdgeWeight;
constexpr std::size_t kEdgesToConnect = 2;

/// Logging an event costs this, and at most this share of it. Safe windows save half of that where each holds
/// `kWindowToHalveNs` of an owner's work, and nearly all at `kAmpleWindowNs`.
constexpr double kLoggingNs = 50;
constexpr double kMostLoggingShare = 0.5;
constexpr double kWindowToHalveNs = 5'000;
constexpr double kAmpleWindowNs = 100'000;
/// A set of vertices that short delays tie together may weigh an owner's share divided by this.
constexpr double kTiedSetsPerOwner = 4;

/// A few samples say little about a vertex, so part of the weight is spread evenly: half, at this many for each.
constexpr double kSamplesToTrust = 4;
constexpr double kMostEvenShare = 0.7;
/// A vertex with many samples keeps more of its own: half at this many. Otherwise heavy ones would be put together.
constexpr double kOwnSamplesToTrust = 16;
/// Larger graphs are coarsened first, into clusters of at most an owner's share divided by `kClustersPerOwner`.
constexpr std::uint32_t kCoarsenAbove = 512;
constexpr double kClustersPerOwner = 16;
constexpr int kCoarseningLevels = 3;
constexpr int kSweeps = 3;
/// If the busiest owners' periods add up to this many times an even share, the graph is cut into this many pieces each.
constexpr double kUnevenPeriods = 1.1;
constexpr int kPiecesPerOwner = 8;
constexpr double kRefinedImbalance = 1.03;

using PeriodWork = std::array<double, kPeriods>;
using Owners = std::vector<std::uint32_t>;

struct Work {
  std::uint32_t vertex;
  std::uint32_t period;
  double ns;
};

struct Cost {
  double work_ns = 0;
  double even_work_ns = 0;
  double crossing_ns = 0;
  double logging_ns = 0;

  [[nodiscard]] double total_ns() const { return work_ns + crossing_ns + logging_ns; }
};

/// The samples in terms of the vertices that they name, which are numbered afresh.
class Planner {
 public:
  explicit Planner(const PlanningTask& task)
      : task_(task),
        owner_count_(static_cast<std::uint32_t>(task.ranks * task.threads)),
        numbers_(task.owners.size(), kUnseen) {
    read_work();
    read_messages();
    price_rollbacks();
  }

  PlannedOwners plan() const {
    PlannedOwners planned{.owners = task_.owners};
    if (work_.size() < kPeriods) return planned;
    Owners present;
    for (const std::uint32_t vertex : seen_) present.push_back(task_.owners[vertex]);
    if (task_.only_if_uneven) {
      const Cost now = cost(present, false, task_.ranks > 1);
      planned.crossing_cost_before = planned.crossing_cost_after = now.crossing_ns / (now.total_ns() - now.logging_ns);
      if (now.work_ns < kUnevenPeriods * now.even_work_ns) return planned;
    }
    const std::vector<double> weights = vertex_weights();
    Owners owners = partition(Graph{weights, edges_to_plan_from()});
    const bool widened = widen_lookahead(weights, owners);

    for (const bool held_out : {false, true}) {
      Cost before = cost(present, held_out, task_.ranks > 1);
      Cost after = cost(owners, held_out, task_.ranks > 1);
      // Of logging, only the difference counts: the other costs were measured against work that was logged.
      const double common_ns = std::min(before.logging_ns, after.logging_ns);
      before.logging_ns -= common_ns;
      after.logging_ns -= common_ns;
      if (before.total_ns() == 0) return {.owners = task_.owners};
      const double ratio = after.total_ns() / before.total_ns();
      planned.time_ratio = held_out ? std::max(planned.time_ratio, ratio) : ratio;
      planned.evens_load = 2 * (before.work_ns - after.work_ns) > before.total_ns() - after.total_ns();
      planned.crossing_cost_before = before.crossing_ns / before.total_ns();
      planned.crossing_cost_after = after.crossing_ns / after.total_ns();
    }

    // Now that the plan has been judged, the held-out messages may improve it, where that cannot unbalance a period.
    if (planned.time_ratio < 1 && !planned.evens_load && !widened) {
      std::vector<Edge> all = edges_[0];
      all.insert(all.end(), edges_[1].begin(), edges_[1].end());
      Graph{weights, all}.propagate(owners, owner_count_, kRefinedImbalance / owner_count_, 2);
    }
    for (std::size_t number = 0; number < seen_.size(); ++number) planned.owners[seen_[number]] = owners[number];
    return planned;
  }

 private:
  static constexpr std::uint32_t kUnseen = UINT32_MAX;

  std::uint32_t number_of(std::uint32_t vertex) {
    if (numbers_[vertex] == kUnseen) {
      numbers_[vertex] = static_cast<std::uint32_t>(seen_.size());
      seen_.push_back(vertex);
    }
    return numbers_[vertex];
  }

  void read_work() {
    std::vector<WorkSample> samples = task_.samples.work;
    std::ranges::stable_sort(samples, {}, &WorkSample::time);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::uint32_t vertex = task_.vertex_of(samples[i].lp);
      if (vertex == PlanningTask::kElsewhere) continue;
      work_.push_back({number_of(vertex), static_cast<std::uint32_t>(i * kPeriods / samples.size()), samples[i].ns});
      work_ns_per_time_ += samples[i].ns;
    }
    const Time span = samples.empty() ? 0 : samples.back().time - samples.front().time;
    work_ns_per_time_ = span > 0 ? work_ns_per_time_ / span / owner_count_ : 0;
  }

  void read_messages() {
    const std::vector<MessageSample>& messages = task_.samples.messages;
    if (messages.empty()) return;
    std::vector<float> delays;
    for (std::size_t i = 0; i < messages.size(); i += messages.size() / 1024 + 1) delays.push_back(messages[i].delay);
    std::ranges::sort(delays);
    const float median = delays[delays.size() / 2];
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const std::uint32_t from = task_.vertex_of(messages[i].from);
      const std::uint32_t to = task_.vertex_of(messages[i].to);
      if (from == to || from == PlanningTask::kElsewhere || to == PlanningTask::kElsewhere) continue;
      const float delay = messages[i].delay;
      const double shortness = delay == median ? 1 : std::clamp(std::sqrt(double{median} / delay), 0.5, 2.0);
      const std::size_t set = i % kHeldOutMessageGap == 0 ? 1 : 0;
      edges_[set].push_back(
          {number_of(from), number_of(to), static_cast<std::uint32_t>(std::lround(kMedianEdgeWeight * shortness))});
      delays_[set].push_back(delay);
    }
  }

  /// The rollbacks that were seen are put down to the messages that now cross.
  void price_rollbacks() {
    double cut_weight = 0;
    for (const std::vector<Edge>& edges : edges_) {
      for (const Edge& edge : edges)
        cut_weight += task_.owners[seen_[edge.from]] != task_.owners[seen_[edge.to]] ? edge.weight : 0;
    }
    const double seen = task_.rollback_share * static_cast<double>(task_.samples.sending_events);
    rollback_ns_ = task_.mean_event_ns *
                   std::max(kRollbackShareOfEvent / kMedianEdgeWeight, seen / std::max(cut_weight, kFewestCutWeight));
  }

  /// Where the messages are too few to connect the graph, neighbours by number are taken to be neighbours.
  [[nodiscard]] std::vector<Edge> edges_to_plan_from() const {
    std::vector<Edge> edges = edges_[0];
    if (edges.empty() || edges.size() >= kEdgesToConnect * seen_.size()) return edges;
    std::uint32_t last = kUnseen;
    for (const std::uint32_t number : numbers_) {
      if (number == kUnseen) continue;
      if (last != kUnseen) edges.push_back({last, number, static_cast<std::uint32_t>(kMedianEdgeWeight)});
      last = number;
    }
    return edges;
  }

  /// They add up to 1.
  [[nodiscard]] std::vector<double> vertex_weights() const {
    std::vector<double> weights(seen_.size());
    std::vector<double> samples(seen_.size());
    double total_ns = 0;
    for (const Work& work : work_) {
      if (work.period + 1 == kPeriods) continue;
      weights[work.vertex] += work.ns;
      samples[work.vertex] += 1;
      total_ns += work.ns;
    }
    const double vertices = kSamplesToTrust * static_cast<double>(seen_.size());
    const double even_share = std::min(kMostEvenShare, vertices / (vertices + static_cast<double>(work_.size())));
    double spread = 1;
    for (std::size_t vertex = 0; vertex < weights.size(); ++vertex) {
      weights[vertex] *= std::max(1 - even_share, samples[vertex] / (samples[vertex] + kOwnSamplesToTrust)) / total_ns;
      spread -= weights[vertex];
    }
    for (double& weight : weights) weight += spread / static_cast<double>(weights.size());
    return weights;
  }

  /// `cluster_of` says which of the graph's vertices stands for each of ours. Empty if they are the same.
  [[nodiscard]] Owners partition(Graph graph, std::vector<std::uint32_t> cluster_of = {}) const {
    if (cluster_of.empty()) {
      cluster_of.resize(graph.size());
      std::iota(cluster_of.begin(), cluster_of.end(), 0);
    }
    for (int level = 0; level == 0 || (level < kCoarseningLevels && graph.size() > kCoarsenAbove); ++level) {
      std::vector<std::uint32_t> labels(graph.size());
      std::iota(labels.begin(), labels.end(), 0);
      if (graph.size() > kCoarsenAbove)
        graph.propagate(labels, graph.size(), 1 / (kClustersPerOwner * owner_count_), kSweeps);
      graph = graph.contract(labels);
      for (std::uint32_t& cluster : cluster_of) cluster = labels[cluster];
    }
    const auto for_vertices = [&](const Owners& of_cluster) {
      Owners owners;
      for (const std::uint32_t cluster : cluster_of) owners.push_back(of_cluster[cluster]);
      return owners;
    };

    Owners whole = for_vertices(partition_graph(graph, task_.ranks, task_.threads));
    const Cost whole_cost = cost(whole, false, false);
    if (whole_cost.work_ns < kUnevenPeriods * whole_cost.even_work_ns) return whole;
    const int pieces = kPiecesPerOwner * static_cast<int>(owner_count_);
    Owners dealt = deal(for_vertices(partition_graph(graph, 1, pieces)), static_cast<std::size_t>(pieces));
    return cost(dealt, false, false).total_ns() < whole_cost.total_ns() ? dealt : whole;
  }

  /// Plans again with no short delay cut, and takes that plan if it is better. Returns whether it did.
  bool widen_lookahead(const std::vector<double>& weights, Owners& owners) const {
    const Time present = least_cut_delay(edges_[0], delays_[0], owners);
    if (work_ns_per_time_ == 0 || present * work_ns_per_time_ >= kAmpleWindowNs / 2) return false;
    TiedSets tied = tie_short_delays(weights, edges_[0], delays_[0], kAmpleWindowNs / work_ns_per_time_,
                                     1 / (kTiedSetsPerOwner * owner_count_));
    if (tied.least_delay <= 2 * present || tied.least_delay * work_ns_per_time_ < kWindowToHalveNs) return false;
    Graph coarse = Graph{weights, edges_to_plan_from()}.contract(tied.labels);
    Owners wider = partition(std::move(coarse), std::move(tied.labels));
    if (cost(wider, true, false).total_ns() >= cost(owners, true, false).total_ns()) return false;
    owners = std::move(wider);
    return true;
  }

  /// Gives each piece, the heaviest first, to the owner that has least work in the periods in which the piece has its
  /// own.
  [[nodiscard]] Owners deal(Owners piece_of, std::size_t pieces) const {
    std::vector<PeriodWork> piece_work(pieces);
    for (const Work& work : work_) {
      if (work.period + 1 < kPeriods) piece_work[piece_of[work.vertex]][work.period] += work.ns;
    }
    std::vector<std::uint32_t> order(pieces);
    std::iota(order.begin(), order.end(), 0);
    const auto total_of = [](const PeriodWork& work) { return std::accumulate(work.begin(), work.end(), 0.0); };
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t piece) { return total_of(piece_work[piece]); });

    std::vector<PeriodWork> loads(owner_count_);
    Owners owner_of(pieces);
    for (const std::uint32_t piece : order) {
      const PeriodWork& work = piece_work[piece];
      const auto overlap = [&](const PeriodWork& load) {
        return std::pair{std::inner_product(load.begin(), load.end(), work.begin(), 0.0), total_of(load)};
      };
      const auto least = std::ranges::min_element(loads, {}, overlap);
      std::ranges::transform(*least, work, least->begin(), std::plus{});
      // A piece whose work lies ahead is dealt in turn.
      owner_of[piece] = total_of(work) == 0 ? piece % owner_count_ : static_cast<std::uint32_t>(least - loads.begin());
    }
    for (std::uint32_t& each : piece_of) each = owner_of[each];
    return piece_of;
  }

  /// With `by_rank`, a rank's workers count as one.
  [[nodiscard]] Cost cost(const Owners& owners, bool held_out, bool by_rank) const {
    const auto threads = static_cast<std::uint32_t>(task_.threads);
    const std::uint32_t merged = by_rank ? threads : 1;
    std::vector<PeriodWork> loads(owner_count_ / merged);
    double total_ns = 0;
    for (const Work& work : work_) {
      if ((work.period + 1 == kPeriods) != held_out) continue;
      loads[owners[work.vertex] / merged][work.period] += work.ns / merged;
      total_ns += work.ns;
    }
    Cost result{.even_work_ns = total_ns / owner_count_};
    for (std::size_t period = 0; period < kPeriods; ++period) {
      result.work_ns += std::ranges::max(loads, {}, [&](const PeriodWork& load) { return load[period]; })[period];
    }

    double crossing_ns = 0;
    for (const Edge& edge : edges_[held_out ? 1 : 0]) {
      if (owners[edge.from] / merged == owners[edge.to] / merged) continue;
      const double passage_ns =
          owners[edge.from] / threads == owners[edge.to] / threads ? kBetweenWorkersNs : kBetweenRanksNs;
      crossing_ns += passage_ns + rollback_ns_ * edge.weight;
    }
    const double share_of_burst = (held_out ? 1.0 : kHeldOutMessageGap - 1.0) / kHeldOutMessageGap;
    const double burst_ns = share_of_burst * static_cast<double>(task_.samples.sending_events) * task_.mean_event_ns;
    if (burst_ns > 0) result.crossing_ns = crossing_ns / burst_ns * result.even_work_ns;

    const std::size_t set = held_out ? 1 : 0;
    const Time lookahead = least_cut_delay(edges_[set], delays_[set], owners, merged);
    const double window_ns = std::isinf(lookahead) ? lookahead : lookahead * work_ns_per_time_;
    result.logging_ns = result.even_work_ns * std::min(kLoggingNs / task_.mean_event_ns, kMostLoggingShare) /
                        (1 + window_ns / kWindowToHalveNs);
    return result;
  }

  const PlanningTask& task_;
  std::uint32_t owner_count_;
  /// The vertices that the samples name, and each vertex's place in that list.
  std::vector<std::uint32_t> seen_;
  std::vector<std::uint32_t> numbers_;
  std::vector<Work> work_;
  /// Those to plan from, and those held out.
  std::array<std::vector<Edge>, 2> edges_;
  std::array<std::vector<float>, 2> delays_;
  /// For each owner. 0 if all the samples are of one instant.
  double work_ns_per_time_ = 0;
  /// For each unit of weight that is cut.
  double rollback_ns_ = 0;
};

}  // namespace

PlannedOwners plan_owners(const PlanningTask& task) { return Planner{task}.plan(); }

}  // namespace tw::engine
