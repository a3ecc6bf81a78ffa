// An endemic disease in towns. People keep the ids of a census file, which say nothing of who meets whom.
#include <cstdint>
#include <numeric>
#include <tw/tw.hpp>
#include <utility>
#include <vector>

using Contacts = std::vector<std::vector<tw::LpId>>;

// Towns of 500, where 49 contacts in 50 are local.
Contacts draw_contacts(tw::LpId people) {
  tw::Random random{7, 0, 0};
  std::vector<tw::LpId> id(people);
  std::iota(id.begin(), id.end(), 0);
  for (tw::LpId i = people; i > 1; --i) std::swap(id[i - 1], id[random.below(i)]);
  Contacts contacts(people);
  for (tw::LpId i = 0; i < people; ++i) {
    for (int k = 0; k < 4; ++k) {
      const std::uint64_t j = random.chance(0.98) ? (i / 500 * 500 + random.below(500)) % people : random.below(people);
      contacts[id[i]].push_back(id[j]);
      contacts[id[j]].push_back(id[i]);
    }
  }
  return contacts;
}

struct Exposure {};
struct Recovery {};
struct Waning {};

class Person {
 public:
  using Events = tw::Events<Exposure, Recovery, Waning>;

  Person(tw::Context& ctx, const Contacts* contacts, tw::Counter cases)
      : contacts_((*contacts)[ctx.self()]), cases_(cases) {
    if (ctx.random().chance(0.05)) ctx.schedule(ctx.random().uniform(0, 10), Exposure{});
  }

  void on(tw::Context& ctx, const Exposure&) {
    if (!std::exchange(susceptible_, false)) return;
    ctx.count(cases_);
    const tw::Time illness = ctx.random().exponential(5);
    ctx.schedule(illness, Recovery{});
    for (const tw::LpId other : contacts_) {
      if (const tw::Time delay = ctx.random().exponential(6); delay < illness) ctx.send(other, delay, Exposure{});
    }
  }
  void on(tw::Context& ctx, const Recovery&) { ctx.schedule(ctx.random().exponential(10), Waning{}); }
  void on(tw::Context&, const Waning&) { susceptible_ = true; }

 private:
  const std::vector<tw::LpId>& contacts_;
  tw::Counter cases_;
  bool susceptible_ = true;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"epidemic", "SIRS on a contact graph; time is in days"};
  tw::LpId people = 100'000;
  sim.option("--people", people, "Number of people").at_least(2);
  sim.default_end_time(1000);
  const tw::Counter cases = sim.counter("cases", "Infections");
  Contacts contacts;
  return sim.run(argc, argv, [&](tw::Model& model) {
    contacts = draw_contacts(people);
    model.add<Person>(people, &contacts, cases);
  });
}
