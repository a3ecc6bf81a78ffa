// An LP class reduced to the plain functions that the engine calls.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <tw/context.hpp>
#include <typeinfo>
#include <vector>

namespace tw::detail {

using HandlerFunction = void (*)(void* lp, Context& ctx, const Event& event);

struct LpType {
  struct Handler {
    std::uint16_t event_type;
    HandlerFunction call;
  };

  const std::type_info* type;
  std::size_t size;
  std::size_t alignment;
  std::vector<Handler> handlers;
  void (*finish)(void* lp, Context& ctx) = nullptr;
  void (*save)(void* lp, ByteSink& sink) = nullptr;
  /// Returns how many of the bytes it left unread.
  std::size_t (*load)(void* lp, std::span<const std::byte> bytes) = nullptr;
};

/// An event's bytes, wherever they are. Those too long to be inline are aligned to 16.
std::span<const std::byte> payload_of(const Event& event);

template <class Lp, class E>
concept Handles = requires(Lp& lp, Context& ctx, const E& event) {
  lp.on(ctx, event);
};

template <class Lp, class E>
void call_handler(void* object, Context& ctx, const Event& event) {
  static_assert(Sendable<E>,
                "an event needs cereal's serialize and a default constructor, or must be trivially copyable "
                "and hold no pointer");
  static_assert(Handles<Lp, E>, "the LP lists this event type but has no public on(tw::Context&, const Event&)");
  if constexpr (Sendable<E> && Handles<Lp, E>) {
    Lp& lp = *static_cast<Lp*>(object);
    if constexpr (!PlainEvent<E>) {
      E value{};
      Reader{payload_of(event)}(value);
      lp.on(ctx, static_cast<const E&>(value));
    } else if constexpr (sizeof(E) > kInlineEventBytes && alignof(E) <= 16) {
      lp.on(ctx, *std::launder(reinterpret_cast<const E*>(payload_of(event).data())));
    } else {
      alignas(E) std::array<std::byte, sizeof(E)> copy{};
      const std::byte* bytes = sizeof(E) > kInlineEventBytes ? payload_of(event).data() : event.payload.data();
      std::memcpy(copy.data(), bytes, kPlainSize<E>);
      lp.on(ctx, *std::launder(reinterpret_cast<const E*>(copy.data())));
    }
  }
}

template <class Lp, class... Types>
LpType describe_lp(Events<Types...> /*events*/) {
  LpType type{&typeid(Lp), sizeof(Lp), alignof(Lp), {{event_type<Types>, &call_handler<Lp, Types>}...}};
  if constexpr (requires(Lp & lp, Context & ctx) { lp.finish(ctx); }) {
    type.finish = [](void* lp, Context& ctx) { static_cast<Lp*>(lp)->finish(ctx); };
  }
  if constexpr (Serializable<Lp>) {
    type.save = [](void* lp, ByteSink& sink) { Writer{sink}(*static_cast<Lp*>(lp)); };
    type.load = [](void* lp, std::span<const std::byte> bytes) {
      Reader reader{bytes};
      reader(*static_cast<Lp*>(lp));
      return reader.bytes_left();
    };
  }
  return type;
}

}  // namespace tw::detail
