// Which C++ types can be events, and the number of each.
#pragma once

#include <cstdint>
#include <tw/detail/archive.hpp>
#include <tw/detail/event.hpp>
#include <tw/detail/holds_pointer.hpp>
#include <tw/detail/padding.hpp>
#include <type_traits>
#include <typeinfo>

namespace tw::detail {

template <class E>
concept PlainEvent = !Serializable<E> && std::is_trivially_copyable_v<E> && !holds_pointer<E>();

template <class E>
concept Sendable = PlainEvent<E> ||(Serializable<E>&& std::is_default_constructible_v<E> && !kPoints<E>);

/// The bytes that a plain event occupies in a message.
template <class E>
inline constexpr std::size_t kPlainSize = std::is_empty_v<E> ? 0 : sizeof(E);

using ClearPadding = void (*)(void* event);

/// Lets --check compare plain events by their members alone. Null where there is no need.
template <class E>
constexpr ClearPadding padding_clearer() {
  if constexpr (PlainEvent<E> && !std::has_unique_object_representations_v<E>) {
    return [](void* event) { clear_padding(*static_cast<E*>(event)); };
  }
  return nullptr;
}

std::uint16_t register_event_type(const std::type_info& type, std::size_t size, bool serialized,
                                  ClearPadding clear_padding);

/// Given out before `main`, so every rank of one program numbers its event types alike.
template <class E>
inline const std::uint16_t event_type = register_event_type(typeid(E), sizeof(E), Serializable<E>,
                                                            padding_clearer<E>());

}  // namespace tw::detail
