// A leaf-spine packet network. Hosts, leaves and spines are added type by type, as a modeller would add them.
#include <cstdint>
#include <deque>
#include <tw/tw.hpp>
#include <unordered_map>
#include <vector>

struct Setup {
  tw::LpId leaves = 64;
  tw::LpId spines = 16;
  tw::LpId hosts_per_leaf = 16;
  tw::Tally flow_time;

  tw::LpId hosts() const { return leaves * hosts_per_leaf; }
  tw::LpId leaf(tw::LpId index) const { return hosts() + index; }
  tw::LpId spine(tw::LpId index) const { return hosts() + leaves + index; }
};

constexpr tw::Time kWire = 1.0;
constexpr tw::Time kSerialisation = 0.12;

struct Packet {
  tw::LpId source, destination;
  std::uint32_t flow, packets;
  tw::Time started;
};
struct NewFlow {};
struct PortFree {
  std::uint32_t port;
};

class Ports {
 public:
  void connect(tw::LpId peer) { ports_.push_back({peer, {}}); }

  void push(tw::Context& ctx, std::uint32_t port, const Packet& packet) {
    ports_[port].queue.push_back(packet);
    if (ports_[port].queue.size() == 1) transmit(ctx, port);
  }

  void pop(tw::Context& ctx, std::uint32_t port) {
    ports_[port].queue.pop_front();
    if (!ports_[port].queue.empty()) transmit(ctx, port);
  }

 private:
  struct Port {
    tw::LpId peer;
    std::deque<Packet> queue;
  };

  void transmit(tw::Context& ctx, std::uint32_t port) {
    ctx.send(ports_[port].peer, kSerialisation + kWire, ports_[port].queue.front());
    ctx.schedule(kSerialisation, PortFree{port});
  }

  std::vector<Port> ports_;
};

class Host {
 public:
  using Events = tw::Events<NewFlow, Packet, PortFree>;

  Host(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    ports_.connect(setup.leaf(ctx.self() / setup.hosts_per_leaf));
    await_flow(ctx);
  }

  void on(tw::Context& ctx, const NewFlow&) {
    const auto to = static_cast<tw::LpId>(ctx.random().below(setup_.hosts()));
    const auto packets = static_cast<std::uint32_t>(1 + ctx.random().geometric(0.1));
    for (std::uint32_t i = 0; i < packets; ++i) ports_.push(ctx, 0, {ctx.self(), to, flows_, packets, ctx.now()});
    ++flows_;
    await_flow(ctx);
  }

  void on(tw::Context& ctx, const Packet& packet) {
    const std::uint64_t flow = std::uint64_t{packet.source} << 32 | packet.flow;
    if (++received_[flow] < packet.packets) return;
    received_.erase(flow);
    ctx.observe(setup_.flow_time, ctx.now() - packet.started);
  }

  void on(tw::Context& ctx, const PortFree& e) { ports_.pop(ctx, e.port); }

 private:
  static void await_flow(tw::Context& ctx) { ctx.schedule(ctx.random().exponential(3.0), NewFlow{}); }

  const Setup& setup_;
  Ports ports_;
  std::uint32_t flows_ = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> received_;
};

class Leaf {
 public:
  using Events = tw::Events<Packet, PortFree>;

  Leaf(tw::Context& ctx, const Setup& setup)
      : setup_(setup), first_host_((ctx.self() - setup.hosts()) * setup.hosts_per_leaf) {
    for (tw::LpId i = 0; i < setup.hosts_per_leaf; ++i) ports_.connect(first_host_ + i);
    for (tw::LpId i = 0; i < setup.spines; ++i) ports_.connect(setup.spine(i));
  }

  void on(tw::Context& ctx, const Packet& packet) {
    const tw::LpId below = packet.destination - first_host_;
    const tw::LpId above = setup_.hosts_per_leaf + (packet.source * 7 + packet.flow) % setup_.spines;
    ports_.push(ctx, below < setup_.hosts_per_leaf ? below : above, packet);
  }
  void on(tw::Context& ctx, const PortFree& e) { ports_.pop(ctx, e.port); }

 private:
  const Setup& setup_;
  tw::LpId first_host_;
  Ports ports_;
};

class Spine {
 public:
  using Events = tw::Events<Packet, PortFree>;

  Spine(tw::Context&, const Setup& setup) : setup_(setup) {
    for (tw::LpId i = 0; i < setup.leaves; ++i) ports_.connect(setup.leaf(i));
  }

  void on(tw::Context& ctx, const Packet& packet) {
    ports_.push(ctx, packet.destination / setup_.hosts_per_leaf, packet);
  }
  void on(tw::Context& ctx, const PortFree& e) { ports_.pop(ctx, e.port); }

 private:
  const Setup& setup_;
  Ports ports_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"fabric", "A leaf-spine packet network; time is in microseconds"};
  Setup setup;
  sim.option("--leaves", setup.leaves, "Leaf switches").at_least(1);
  sim.default_end_time(1000);
  setup.flow_time = sim.tally("flow_time", "Time to complete a flow");
  return sim.run(argc, argv, [&](tw::Model& model) {
    model.add<Host>(setup.hosts(), setup);
    model.add<Leaf>(setup.leaves, setup);
    model.add<Spine>(setup.spines, setup);
  });
}
