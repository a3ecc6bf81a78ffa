// The types of destination that would lose their value in becoming an LpId.
#pragma once

#include <tw/types.hpp>
#include <type_traits>
#include <utility>

namespace tw::detail {

/// Any other number, or an unscoped enumeration.
template <class Id>
concept WideId =
    !std::is_class_v<Id> && !std::is_union_v<Id> && !std::is_same_v<Id, LpId> && std::is_convertible_v<Id, LpId>;

/// A class that converts to such a number, as an atomic or a model's own id type does.
template <class Id>
concept ConvertsToWideId = std::is_class_v<std::remove_reference_t<Id>> && std::is_convertible_v<Id, LpId> &&
    WideId<decltype(+std::declval<Id>())>;

/// A fraction is dropped, as by the conversion.
template <class Number>
constexpr bool fits_lp_id(Number id) {
  if constexpr (requires { id >> 1; }) {
    // One shift by 32 would be undefined for an int. A negative number stays negative.
    return id >> 31 >> 1 == 0;
  } else {
    return id > Number{-1} && id < Number{0x1p32F};
  }
}

}  // namespace tw::detail
