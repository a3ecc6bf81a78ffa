// A tier of LRU caches: short events on megabytes of standard containers.
#include <cmath>
#include <cstdint>
#include <list>
#include <tw/tw.hpp>
#include <unordered_map>

#include "../../programs/models/support.hpp"

struct Setup {
  tw::LpId servers = 32;
  tw::LpId clients_per_server = 32;
  std::size_t capacity = 20'000;
  tw::Counter hits, misses;
};

struct Get {
  std::uint64_t key;
  tw::LpId client;
};
struct Reply {};

class Server {
 public:
  using Events = tw::Events<Get>;

  Server(tw::Context&, const Setup& setup) : setup_(setup) {}

  void on(tw::Context& ctx, const Get& get) {
    const auto [entry, missed] = index_.try_emplace(get.key);
    if (!missed) recent_.erase(entry->second);
    entry->second = recent_.insert(recent_.begin(), get.key);
    if (recent_.size() > setup_.capacity) {
      index_.erase(recent_.back());
      recent_.pop_back();
    }
    ctx.count(missed ? setup_.misses : setup_.hits);
    ctx.send(get.client, 0.1 + ctx.random().exponential(missed ? 2 : 0.1), Reply{});
  }

 private:
  const Setup& setup_;
  std::list<std::uint64_t> recent_;
  std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> index_;
};

class Client {
 public:
  using Events = tw::Events<Reply>;

  Client(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    for (int i = 0; i < 4; ++i) on(ctx, Reply{});
  }

  void on(tw::Context& ctx, const Reply&) {
    const std::uint64_t key = ctx.random().below(std::uint64_t{2} << ctx.random().below(26));
    ctx.send(static_cast<tw::LpId>(mix(0, key) % setup_.servers), 0.1 + ctx.random().exponential(1),
             Get{key, ctx.self()});
  }

 private:
  const Setup& setup_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"cache", "Clients of sharded LRU caches; time is in milliseconds"};
  Setup setup;
  sim.option("--servers", setup.servers, "Cache servers").at_least(1);
  sim.option("--capacity", setup.capacity, "Keys in each").at_least(1);
  sim.default_end_time(2200);
  setup.hits = sim.counter("hits", "Keys found");
  setup.misses = sim.counter("misses", "Keys fetched");
  return sim.run(argc, argv, [&](tw::Model& model) {
    model.add<Server>(setup.servers, setup);
    model.add<Client>(setup.servers * setup.clients_per_server, setup);
  });
}
