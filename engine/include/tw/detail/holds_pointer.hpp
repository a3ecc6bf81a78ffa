// Finds a pointer among the members of an aggregate, at compile time.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace tw::detail {

template <class T>
inline constexpr bool kPoints = std::is_pointer_v<T>;
template <class Char, class Traits>
inline constexpr bool kPoints<std::basic_string_view<Char, Traits>> = true;
template <class T, std::size_t Extent>
inline constexpr bool kPoints<std::span<T, Extent>> = true;

/// Initialises one member that points, or one that does not. It converts to no aggregate, so that brace elision leads
/// it into nested structs and arrays.
template <bool Points>
struct MemberProbe {
  template <class T, class = std::enable_if_t<kPoints<T> == Points && !std::is_aggregate_v<T>>>
  operator T() const {
    // Never called, but Clang wants a definition where T has no linkage.
    __builtin_unreachable();
  }
};

/// Passes over harmless members for as long as there are any, and asks whether what stopped it is a pointer. It sees
/// the first 48 scalars, and not into a class with constructors; what it cannot see counts as harmless.
template <class E, class... Passed>
consteval bool holds_pointer() {
  if constexpr (kPoints<E> || !std::is_aggregate_v<E> || sizeof...(Passed) == 48) {
    return kPoints<E>;
  } else if constexpr (requires { E{Passed{}..., MemberProbe<false>{}}; }) {
    return holds_pointer<E, Passed..., MemberProbe<false>>();
  } else {
    return requires { E{Passed{}..., MemberProbe<true>{}}; };
  }
}

}  // namespace tw::detail
