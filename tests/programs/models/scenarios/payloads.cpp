// Events of every size and alignment.
#include <array>
#include <cereal/types/vector.hpp>
#include <memory>
#include <vector>

#include "scenario.hpp"

namespace {

struct Blob {
  std::vector<std::uint8_t> bytes;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(bytes);
  }
};

template <std::size_t Size, std::size_t Alignment>
struct alignas(Alignment) Plain {
  std::array<std::uint8_t, Size> bytes;
};

using Odd = Plain<13, 1>;
using Vector = Plain<32, 32>;
using Line = Plain<64, 64>;
using Sheet = Plain<4096, 4096>;
using Largest = Plain<16 << 20, 1>;
using LargerThanTheStack = Plain<9 << 20, 64>;

/// Checks each byte that it receives, counts them, and sends on an event of the kind that --variant names.
class Porter {
 public:
  using Events = tw::Events<Tick, Blob, Odd, Vector, Line, Sheet, Largest, LargerThanTheStack>;

  Porter(tw::Context& ctx, const Setup& setup) : setup_(setup), hash_(ctx.self()) { ctx.schedule(0, Tick{}); }

  void on(tw::Context& ctx, const Tick& /*tick*/) { pass_on(ctx); }

  template <class Event>
  void on(tw::Context& ctx, const Event& event) {
    const volatile auto address = reinterpret_cast<std::uintptr_t>(&event);
    ctx.require(address % alignof(Event) == 0, "the event is misaligned");
    // The reference must outlast the handler's own sends.
    pass_on(ctx);
    const std::uint8_t first = event.bytes.empty() ? 0 : event.bytes[0];
    bool intact = true;
    for (std::size_t i = 0; i < event.bytes.size(); ++i) intact &= event.bytes[i] == pattern(first, i);
    ctx.require(intact, "the event was damaged");
    ctx.count(setup_.counted, static_cast<std::int64_t>(event.bytes.size()));
    hash_ = mix(hash_, first + event.bytes.size());
  }

 private:
  static std::uint8_t pattern(std::uint8_t first, std::size_t i) {
    return static_cast<std::uint8_t>(first + i + (i >> 8) * 3 + (i >> 16) * 5);
  }

  template <class Event>
  void send(tw::Context& ctx, std::size_t size = 0) const {
    const auto event = std::make_unique<Event>();
    if constexpr (std::is_same_v<Event, Blob>) event->bytes.resize(size);
    for (std::size_t i = 0; i < event->bytes.size(); ++i) event->bytes[i] = pattern(hash_ % 256, i);
    const bool mixed = setup_.variant == "mixed";
    const auto to = static_cast<tw::LpId>((mixed ? hash_ >> 32 : ctx.self() + 1) % ctx.lp_count());
    ctx.send(to, mixed ? static_cast<double>(hash_ % 1000) / 500 : 1, *event);
  }

  void pass_on(tw::Context& ctx) {
    hash_ = mix(hash_, 1);
    if (setup_.variant == "serialized") return send<Blob>(ctx, setup_.size);
    if (setup_.variant == "plain") return send<Largest>(ctx);
    if (setup_.variant == "aligned") return send<LargerThanTheStack>(ctx);
    switch ((hash_ >> 8) % 8) {
      case 0:
        return send<Odd>(ctx);
      case 1:
        return send<Vector>(ctx);
      case 2:
        return send<Line>(ctx);
      case 3:
        return send<Sheet>(ctx);
      default:
        // Just below a power of two, where the limits of buffers and packets lie.
        const std::size_t edge = std::size_t{64} << (hash_ >> 16) % 12;
        return send<Blob>(ctx, edge - (hash_ >> 24) % std::min<std::size_t>(edge + 1, 128));
    }
  }

  const Setup& setup_;
  std::uint64_t hash_;
};

}  // namespace

Scenarios payload_scenarios() { return {{"payloads", populate<Porter>}}; }
