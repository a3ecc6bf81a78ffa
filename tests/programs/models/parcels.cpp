// Parcels of a chosen size that hop between LPs.
#include <array>
#include <cstdint>
#include <string>
#include <tw/tw.hpp>

#include "support.hpp"

template <std::size_t kBytes>
class Courier {
 public:
  struct Parcel {
    std::array<std::uint64_t, kBytes / sizeof(std::uint64_t)> words;
  };
  using Events = tw::Events<Parcel>;

  explicit Courier(tw::Context& ctx) { ctx.schedule(ctx.random().uniform(), Parcel{}); }

  void on(tw::Context& ctx, Parcel parcel) {
    hash_ = mix(hash_, parcel.words.front() + 3 * parcel.words.back());
    parcel.words.front() = hash_;
    parcel.words.back() = ctx.random()();
    ctx.send(ctx.random().below(ctx.lp_count()), 0.5 + ctx.random().uniform(), parcel);
  }
  void finish(tw::Context& ctx) const { ctx.print("{:016x}\n", hash_); }

 private:
  std::uint64_t hash_ = 0;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"parcels", "Events too large to lie in the queue"};
  std::string bytes = "1024";
  sim.option("--bytes", bytes, "The size of a parcel").one_of({"32", "1024", "1032"});
  sim.default_end_time(1000);
  return sim.run(argc, argv, [&](tw::Model& model) {
    if (bytes == "32") model.add<Courier<32>>(256);
    if (bytes == "1024") model.add<Courier<1024>>(256);
    if (bytes == "1032") model.add<Courier<1032>>(256);
  });
}
