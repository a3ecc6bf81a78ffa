// Shops that order from depots. Delays are log-normal, so the least that has been seen keeps falling.
#include <cstdint>
#include <map>
#include <queue>
#include <tw/tw.hpp>

constexpr std::uint32_t kProducts = 40;
constexpr int kBatch = 6;
constexpr int kReorderAt = 3;

struct Setup {
  tw::LpId shops = 3000;
  tw::LpId depots = 24;
  tw::Counter sold, lost;
  tw::Tally lead_time;
};

struct Customer {};
struct Order {
  tw::LpId shop;
  std::uint32_t product;
  tw::Time placed;
};
struct Delivery {
  Order order;
};
struct Restock {
  std::uint32_t product;
};

class Shop {
 public:
  using Events = tw::Events<Customer, Delivery>;

  Shop(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(ctx.random().exponential(1), Customer{}); }

  void on(tw::Context& ctx, const Customer&) {
    ctx.schedule(ctx.random().exponential(1), Customer{});
    const auto product = static_cast<std::uint32_t>(ctx.random().below(1 + ctx.random().below(kProducts)));
    int& stock = shelf_.try_emplace(product, kBatch).first->second;
    if (stock == 0) return ctx.count(setup_.lost);
    ctx.count(setup_.sold);
    if (--stock != kReorderAt) return;
    const auto depot = static_cast<tw::LpId>(setup_.shops + (ctx.self() / 100 + product) % setup_.depots);
    ctx.send(depot, ctx.random().lognormal(0, 0.4), Order{ctx.self(), product, ctx.now()});
  }

  void on(tw::Context& ctx, const Delivery& delivery) {
    shelf_[delivery.order.product] += kBatch;
    ctx.observe(setup_.lead_time, ctx.now() - delivery.order.placed);
  }

 private:
  const Setup& setup_;
  std::map<std::uint32_t, int> shelf_;
};

class Depot {
 public:
  using Events = tw::Events<Order, Restock>;

  explicit Depot(tw::Context&) {}

  void on(tw::Context& ctx, const Order& order) {
    Product& product = products_[order.product];
    ctx.schedule(ctx.random().lognormal(2.5, 0.5), Restock{order.product});
    product.waiting.push(order);
    ship(ctx, product);
  }

  void on(tw::Context& ctx, const Restock& restock) {
    Product& product = products_[restock.product];
    ++product.batches;
    ship(ctx, product);
  }

 private:
  struct Product {
    int batches = 10;
    std::queue<Order> waiting;
  };

  static void ship(tw::Context& ctx, Product& product) {
    if (product.batches == 0 || product.waiting.empty()) return;
    --product.batches;
    ctx.send(product.waiting.front().shop, ctx.random().lognormal(2, 0.5), Delivery{product.waiting.front()});
    product.waiting.pop();
  }

  std::map<std::uint32_t, Product> products_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"supply", "Shops and the depots that supply them; time is in hours"};
  Setup setup;
  sim.option("--shops", setup.shops, "Number of shops").at_least(1);
  sim.default_end_time(1200);
  setup.sold = sim.counter("sold", "Items sold");
  setup.lost = sim.counter("lost", "Customers who found an empty shelf");
  setup.lead_time = sim.tally("lead_time", "Time from an order to its delivery");
  return sim.run(argc, argv, [&](tw::Model& model) {
    model.add<Shop>(setup.shops, setup);
    model.add<Depot>(setup.depots);
  });
}
