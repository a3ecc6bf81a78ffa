// Which C++ types can be events, and the number of each.
#pragma once

#include <cstdint>
#include <tw/detail/archive.hpp>
#include <tw/detail/event.hpp>
#include <type_traits>
#include <typeinfo>

namespace tw::detail {

template <class E>
concept PlainEvent = !Serializable<E> && std::is_trivially_copyable_v<E> && !std::is_pointer_v<E>;

template <class E>
concept Sendable = PlainEvent<E> ||(Serializable<E>&& std::is_default_constructible_v<E>);

/// The bytes that a plain event occupies in a message.
template <class E>
inline constexpr std::size_t kPlainSize = std::is_empty_v<E> ? 0 : sizeof(E);

std::uint16_t register_event_type(const std::type_info& type, std::size_t size, bool serialized);

/// Given out before `main`, so every rank of one program numbers its event types alike.
template <class E>
inline const std::uint16_t event_type = register_event_type(typeid(E), sizeof(E), Serializable<E>);

}  // namespace tw::detail
