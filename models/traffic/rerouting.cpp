#include "rerouting.hpp"

#include <algorithm>
#include <array>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/vector.hpp>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "input/text_file.hpp"
#include "route_choice.hpp"
#include "search.hpp"

namespace traffic {
namespace {

/// The delays of all links travel in one event.
constexpr std::size_t kMaxReroutedLinks = 1'000'000;
/// Destinations times links. It bounds the time of a round and the memory of the detours.
constexpr std::uint64_t kMaxReroutingWork = 100'000'000;
constexpr double kShortestReroutingS = 1;
constexpr std::uint32_t kTargetsForARouter = 16;
constexpr std::uint32_t kMaxRouters = 64;

double round_s(const Setup& setup) { return setup.reroute_every / kRouteGroups; }
/// The delay of each message of a round. Without one, workers could not run apart.
double message_s(const Setup& setup) { return round_s(setup) / 8; }

}  // namespace

// A snapshot names events and LPs by their types, and compilers spell the unnamed namespace differently.
namespace rerouting {

/// What the routers share.
struct RoutingMap {
  explicit RoutingMap(const RoadMap& map)
      : graph(map.network(), Adjacency{map.network(), &Link::from}), sites_before(map.network().nodes.size()) {
    for (SiteIndex site = 0; site < map.site_count(); ++site) {
      const Segment* segment = map.segment(site);
      if (segment == nullptr) {
        sites_before[map.junction(site)->node].push_back(site);
      } else if (segment->ends_link) {
        sites_before[segment->to].push_back(site);
      }
    }
  }

  ReversedGraph graph;
  /// For each node, the sites whose cars choose a link there.
  std::vector<std::vector<tw::LpId>> sites_before;
};

struct StartRound {};
struct EndRound {};

struct Delay {
  double delay_s;
  /// A `LinkIndex`, widened so that the event has no padding.
  std::uint64_t link;
};

struct LinkDelays {
  std::uint32_t group = 0;
  std::vector<double> delays_s;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(group, delays_s);
  }
};

/// Gathers the segments' delays, and passes them to the routers.
class Monitor {
 public:
  using Events = tw::Events<StartRound, Delay, EndRound>;
  static constexpr bool movable = true;

  Monitor(tw::Context& ctx, const Setup& setup, tw::LpRange routers) : setup_(setup), routers_(routers) {
    round_.delays_s.resize(setup.map->network().links.size());
    ctx.schedule(round_s(setup), StartRound{});
  }

  void on(tw::Context& ctx, const StartRound& /*start*/) {
    std::ranges::fill(round_.delays_s, 0);
    roads_in_use_ = false;
    ctx.multicast(tw::LpRange{0, static_cast<tw::LpId>(setup_.map->site_count())}, message_s(setup_), AskDelay{});
    ctx.schedule(3 * message_s(setup_), EndRound{});
  }

  void on(tw::Context& /*ctx*/, const Delay& report) {
    round_.delays_s[report.link] += report.delay_s;
    roads_in_use_ = true;
  }

  void on(tw::Context& ctx, const EndRound& /*end*/) {
    // Once the last car has left, the run may end.
    const double last_entry_s = setup_.map->last_entry_s();
    if (!roads_in_use_ && last_entry_s > 0 && ctx.now() > last_entry_s + round_s(setup_)) return;
    ctx.multicast(routers_, message_s(setup_), round_);
    round_.group = (round_.group + 1) % kRouteGroups;
    ctx.schedule(round_s(setup_) - 3 * message_s(setup_), StartRound{});
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(round_, roads_in_use_);
  }

 private:
  const Setup& setup_;
  tw::LpRange routers_;
  LinkDelays round_;
  bool roads_in_use_ = false;
};

/// Keeps the routes to its share of the destinations.
class Router {
 public:
  using Events = tw::Events<LinkDelays>;
  static constexpr bool movable = true;

  Router(tw::Context& ctx, const Setup& setup, const std::shared_ptr<const RoutingMap>& routing, tw::LpRange routers)
      : setup_(setup), routing_(*routing) {
    const std::uint64_t targets = setup.map->routes().target_count();
    const std::uint64_t place = ctx.self() - routers.first;
    first_ = static_cast<Routes::Target>(targets * place / routers.count);
    end_ = static_cast<Routes::Target>(targets * (place + 1) / routers.count);
  }

  void on(tw::Context& ctx, const LinkDelays& round) {
    DetoursByNode fresh = find_detours(ctx, round);
    DetoursByNode& sent = sent_[round.group];
    const auto tell = [&](NodeIndex node, const std::vector<Detour>& detours) {
      ctx.multicast(routing_.sites_before[node], message_s(setup_),
                    NewDetours{goal_of(first_, round.group), goal_of(end_, round.group), detours});
    };
    for (const auto& [node, detours] : sent) {
      if (!fresh.contains(node)) tell(node, {});
    }
    for (const auto& [node, detours] : fresh) {
      if (const auto old = sent.find(node); old == sent.end() || old->second != detours) tell(node, detours);
    }
    sent = std::move(fresh);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(sent_);
  }

 private:
  using DetoursByNode = std::map<NodeIndex, std::vector<Detour>>;

  [[nodiscard]] DetoursByNode find_detours(tw::Context& ctx, const LinkDelays& round) const {
    const ReversedGraph& graph = routing_.graph;
    std::vector<double> times_s = graph.free_times_s;
    for (std::size_t arc = 0; arc < times_s.size(); ++arc) times_s[arc] += round.delays_s[graph.links[arc]];
    const Routes& routes = setup_.map->routes();
    Search search{graph, times_s};
    DetoursByNode found;
    for (Routes::Target target = first_; target < end_; ++target) {
      ctx.poll();
      search.run(routes.node_of(target));
      const std::span<const std::uint32_t> hops = search.hops();
      for (NodeIndex node = 0; node < hops.size(); ++node) {
        if (hops[node] != routes.next_hop(node, target))
          found[node].push_back({goal_of(target, round.group), hops[node]});
      }
    }
    return found;
  }

  const Setup& setup_;
  const RoutingMap& routing_;
  Routes::Target first_;
  Routes::Target end_;
  /// What the sites now have for each group.
  std::array<DetoursByNode, kRouteGroups> sent_;
};

}  // namespace rerouting

void report_delay(tw::Context& ctx, const Setup& setup, const Segment& segment, double delay_s) {
  ctx.send(setup.map->site_count(), message_s(setup), rerouting::Delay{std::max(delay_s, 0.0), segment.link});
}

void add_rerouting(tw::Model& model, const Setup& setup) {
  if (setup.reroute_every < kShortestReroutingS)
    refuse(fmt::format("--reroute-every must be 0, or at least {:g}", kShortestReroutingS));
  const Network& network = setup.map->network();
  const Routes::Target targets = setup.map->routes().target_count();
  if (network.links.size() > kMaxReroutedLinks ||
      targets * std::max(network.links.size(), network.nodes.size()) > kMaxReroutingWork) {
    refuse(
        fmt::format("rerouting to {} destinations over {} links and {} nodes is past the limit: there may be {} links, "
                    "and destinations times links, or times nodes, may be {}",
                    targets, network.links.size(), network.nodes.size(), kMaxReroutedLinks, kMaxReroutingWork));
  }
  if (targets == 0) return;
  const tw::LpRange monitor = model.reserve(1);
  const tw::LpRange routers =
      model.reserve(std::min((targets + kTargetsForARouter - 1) / kTargetsForARouter, kMaxRouters));
  model.add<rerouting::Monitor>(monitor, setup, routers);
  model.add<rerouting::Router>(routers, setup, std::make_shared<const rerouting::RoutingMap>(*setup.map), routers);
}

}  // namespace traffic
