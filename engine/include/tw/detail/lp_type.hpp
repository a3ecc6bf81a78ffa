// An LP class reduced to the plain functions that the engine calls.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <tw/context.hpp>
#include <tw/detail/process_hooks.hpp>
#include <typeinfo>
#include <vector>

namespace tw::detail {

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
  void (*load)(void* lp, Reader& reader) = nullptr;
  /// Whether it may go to another rank through `save` and `load`.
  bool movable = false;
  void (*reset_statistics)(void* lp) = nullptr;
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

/// Calls `use` with the `E` that `event` carries.
template <class E, class Use>
[[gnu::always_inline]] inline void with_payload(const Event& event, Use use) {
  constexpr bool in_blob = sizeof(E) > kInlineEventBytes;
  constexpr bool aligned_there = alignof(E) <= 16;
  if constexpr (!PlainEvent<E>) {
    with_temporary<E>([&](E& value) {
      Reader{payload_of(event)}(value);
      use(static_cast<const E&>(value));
    });
  } else if constexpr (in_blob && aligned_there) {
    use(*std::launder(reinterpret_cast<const E*>(payload_of(event).data())));
  } else {
    with_temporary<BytesOf<E>>([&](BytesOf<E>& copy) {
      std::memcpy(&copy, in_blob ? payload_of(event).data() : event.payload.data(), kPlainSize<E>);
      use(*std::launder(reinterpret_cast<const E*>(&copy)));
    });
  }
}

template <class Lp, class E>
void call_handler(void* object, Context& ctx, const Event& event) {
  static_assert(Sendable<E>,
                "an event needs cereal's serialize and a default constructor, or must be trivially copyable "
                "and hold no pointer");
  static_assert(Handles<Lp, E>, "the LP lists this event type but has no public on(tw::Context&, const Event&)");
  if constexpr (Sendable<E> && Handles<Lp, E>) {
    with_payload<E>(event, [&](const E& value) { static_cast<Lp*>(object)->on(ctx, value); });
  }
}

template <class Lp, class E>
void call_beside_processes(void* lp, Context& ctx, const Event& event) {
  process_hooks->handle(scheduler_slot<Lp>(lp), &call_handler<Lp, E>, lp, ctx, event);
}

template <class Lp, class... Types>
void make_room_for_processes(LpType& type) {
  type.size = kSchedulerOffset<Lp> + sizeof(void*);
  type.alignment = std::max(alignof(Lp), alignof(void*));
  type.handlers = {{event_type<Types>, &call_beside_processes<Lp, Types>}...};
  type.handlers.push_back({*process_hooks->wake_type, [](void* lp, Context& /*ctx*/, const Event& event) {
                             process_hooks->wake(scheduler_slot<Lp>(lp), event);
                           }});
}

template <class Lp, class... Types>
LpType describe_lp(Events<Types...> /*events*/) {
  LpType type{&typeid(Lp), sizeof(Lp), alignof(Lp), {{event_type<Types>, &call_handler<Lp, Types>}...}};
  if (process_hooks != nullptr) make_room_for_processes<Lp, Types...>(type);
  if constexpr (requires(Lp & lp, Context & ctx) { lp.finish(ctx); }) {
    type.finish = [](void* lp, Context& ctx) {
      if (process_hooks != nullptr) process_hooks->enter(scheduler_slot<Lp>(lp));
      static_cast<Lp*>(lp)->finish(ctx);
    };
  }
  if constexpr (Serializable<Lp>) {
    type.save = [](void* lp, ByteSink& sink) { Writer{sink}(*static_cast<Lp*>(lp)); };
    type.load = [](void* lp, Reader& reader) {
      if (process_hooks != nullptr) process_hooks->enter(nullptr);
      reader(*static_cast<Lp*>(lp));
    };
  }
  if constexpr (requires(Lp & lp) { lp.reset_statistics(); }) {
    type.reset_statistics = [](void* lp) { static_cast<Lp*>(lp)->reset_statistics(); };
  }
  if constexpr (requires { requires Lp::movable; }) {
    static_assert(Serializable<Lp>, "a movable LP needs cereal's serialize");
    type.movable = true;
  }
  return type;
}

}  // namespace tw::detail
