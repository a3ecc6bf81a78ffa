// Tells which plain events may hold a pointer that `holds_pointer` lets pass. Such events must still compile, so the
// answer only decides whether their values are looked at when they are sent.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <tw/detail/holds_pointer.hpp>
#include <type_traits>
#include <utility>
#include <variant>

namespace tw::detail {

enum class Pointers : unsigned char {
  none,
  /// The type has a part that cannot be seen into, such as a union.
  possible,
  /// The type has a member for a pointer or a reference.
  declared,
};

/// How deep in nested types, and at how many members of each, to look.
inline constexpr int kPointerSearchDepth = 6;
inline constexpr std::size_t kPointerSearchMembers = 48;
inline constexpr std::size_t kPointerSearchBytes = std::size_t{16} << 10;

template <class T, int Depth = kPointerSearchDepth>
consteval Pointers pointers_in();

/// `bit_cast` is a constant expression only for a type with no pointer, reference or union in it, private ones too.
template <class T>
concept OnlyNumbers = requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{})), true)>;
};

/// Iterators, and anything else that `*` turns into a reference.
template <class T>
concept Dereferenceable = std::is_lvalue_reference_v<decltype(*std::declval<T&>())>;

template <class T>
inline constexpr bool kRefers = kPoints<T>;
template <class T>
inline constexpr bool kRefers<std::reference_wrapper<T>> = true;
template <class T>
inline constexpr bool kRefers<std::initializer_list<T>> = true;

template <class... Parts>
struct MadeOf {
  template <int Depth>
  static consteval Pointers pointers() {
    return std::max({Pointers::none, pointers_in<std::remove_cv_t<Parts>, Depth>()...});
  }
};

/// Has a `pointers` only for the types that are nothing but their parts.
template <class T>
struct Wrapper {};
template <class T, std::size_t N>
struct Wrapper<T[N]> : MadeOf<T> {};
template <class T, std::size_t N>
struct Wrapper<std::array<T, N>> : MadeOf<T> {};
template <class T>
struct Wrapper<std::optional<T>> : MadeOf<T> {};
template <class... Parts>
struct Wrapper<std::variant<Parts...>> : MadeOf<Parts...> {};

/// Initialises a member that has at most `Most` pointers.
template <Pointers Most, int Depth, std::size_t Position>
struct BoundedProbe {
  template <class T>
  static consteval bool accepts() {
    if constexpr (Most == Pointers::declared) {
      return true;
    } else {
      return pointers_in<std::remove_cv_t<T>, Depth>() <= Most;
    }
  }

  template <class T, std::size_t = sizeof(T), std::enable_if_t<accepts<T>(), int> = 0>
  operator T() const& {
    // Never called, but Clang wants a definition where T has no linkage.
    __builtin_unreachable();
  }
  /// It ties with a constructor template such as `variant`'s, which would otherwise pick a harmless alternative.
  template <class T, std::size_t = sizeof(T), std::enable_if_t<!accepts<T>(), int> = 0>
  operator T() && = delete;
};

template <class T, Pointers Most, int Depth, std::size_t... Positions>
consteval bool takes_probes(std::index_sequence<Positions...> /*positions*/) {
  return requires { T{BoundedProbe<Most, Depth, Positions>{}...}; };
}

/// Finds how many members the aggregate has, and then which probes initialise them all.
template <class T, int Depth, std::size_t Members = 1>
consteval Pointers pointers_in_members() {
  using All = std::make_index_sequence<Members>;
  if constexpr (Members > kPointerSearchMembers) {
    return Pointers::possible;
  } else if constexpr (!takes_probes<T, Pointers::declared, Depth>(All{}) ||
                       takes_probes<T, Pointers::declared, Depth>(std::make_index_sequence<Members + 1>{})) {
    return pointers_in_members<T, Depth, Members + 1>();
  } else if constexpr (takes_probes<T, Pointers::none, Depth>(All{})) {
    return Pointers::none;
  } else {
    return takes_probes<T, Pointers::possible, Depth>(All{}) ? Pointers::possible : Pointers::declared;
  }
}

template <class T, int Depth>
consteval Pointers pointers_in() {
  if constexpr (kRefers<T>) {
    return Pointers::declared;
  } else if constexpr (std::is_scalar_v<T> || sizeof(T) < sizeof(void*)) {
    return Pointers::none;
  } else if constexpr (Depth == 0 || !std::is_trivially_copyable_v<T>) {
    return Pointers::possible;
  } else if constexpr (requires { Wrapper<T>::template pointers<0>; }) {
    return Wrapper<T>::template pointers<Depth - 1>();
  } else if constexpr (requires { requires sizeof(T) <= kPointerSearchBytes&& OnlyNumbers<T>; }) {
    return Pointers::none;
  } else if constexpr (!std::is_copy_assignable_v<T> && !std::is_standard_layout_v<T>) {
    // A reference member has both effects, and also forbids empty braces.
    return std::is_aggregate_v<T> && !requires { T{}; }
    ? Pointers::declared : Pointers::possible;
  } else if constexpr (std::is_aggregate_v<T> && !std::is_union_v<T>) {
    const Pointers found = pointers_in_members<T, Depth - 1>();
    // What is too large to be seen into is nearly always an array of numbers.
    return found == Pointers::possible && sizeof(T) > kPointerSearchBytes ? Pointers::none : found;
  } else {
    return Dereferenceable<T> ? Pointers::declared : Pointers::possible;
  }
}

}  // namespace tw::detail
