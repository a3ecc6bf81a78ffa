// An LP class reduced to the plain functions that the engine calls.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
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
  /// Whether it may go to another rank through `save` and `load`.
  bool movable = false;
};

/// An event's bytes, wherever they are. Those too long to be inline are aligned to 16.
std::span<const std::byte> payload_of(const Event& event);

template <class Lp, class E>
concept Handles = requires(Lp& lp, Context& ctx, const E& event) {
  lp.on(ctx, event);
};

template <class E>
struct alignas(E) BytesOf {
  std::array<std::byte, sizeof(E)> bytes;
};

/// Keeps a large one off the stack, all of which is promised to the handler.
template <class T, class Use>
void with_temporary(Use use) {
  if constexpr (sizeof(T) <= 4096) {
    T value{};
    use(value);
  } else {
    use(*std::make_unique<T>());
  }
}

template <class Lp, class E>
void call_handler(void* object, Context& ctx, const Event& event) {
  static_assert(Sendable<E>,
                "an event needs cereal's serialize and a default constructor, or must be trivially copyable "
                "and hold no pointer");
  static_assert(Handles<Lp, E>, "the LP lists this event type but has no public on(tw::Context&, const Event&)");
  if constexpr (Sendable<E> && Handles<Lp, E>) {
    Lp& lp = *static_cast<Lp*>(object);
    constexpr bool in_blob = sizeof(E) > kInlineEventBytes;
    constexpr bool aligned_there = alignof(E) <= 16;
    if constexpr (!PlainEvent<E>) {
      with_temporary<E>([&](E& value) {
        Reader{payload_of(event)}(value);
        lp.on(ctx, static_cast<const E&>(value));
      });
    } else if constexpr (in_blob && aligned_there) {
      lp.on(ctx, *std::launder(reinterpret_cast<const E*>(payload_of(event).data())));
    } else {
      with_temporary<BytesOf<E>>([&](BytesOf<E>& copy) {
        std::memcpy(&copy, in_blob ? payload_of(event).data() : event.payload.data(), kPlainSize<E>);
        lp.on(ctx, *std::launder(reinterpret_cast<const E*>(&copy)));
      });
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
  if constexpr (requires { requires Lp::movable; }) {
    static_assert(Serializable<Lp>, "a movable LP needs cereal's serialize");
    type.movable = true;
  }
  return type;
}

}  // namespace tw::detail
