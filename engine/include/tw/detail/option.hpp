// An option's variable, reduced to what parsing and reporting need.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace tw::detail {

enum class ValueKind { boolean, integer, real, text, path };

/// One value of any kind. A long double holds every bool, 64-bit integer and double exactly.
struct Value {
  long double number = 0;
  std::string text;
};
static_assert(std::numeric_limits<long double>::digits >= 64);

struct OptionSpec {
  std::string flag;
  std::string help;
  ValueKind kind = ValueKind::text;
  bool list = false;
  /// The finite range of the variable's type.
  long double lowest = 0;
  long double highest = 0;
  std::function<std::vector<Value>()> get;
  std::function<void(const std::vector<Value>&)> set;

  bool positive = false;
  std::optional<long double> minimum;
  std::optional<long double> maximum;
  std::vector<std::string> choices;
  bool branchable = false;
  bool given = false;
};

template <class T>
struct ElementOf {
  using Type = T;
};
template <class T>
struct ElementOf<std::vector<T>> {
  using Type = T;
};
template <class T>
using Element = typename ElementOf<T>::Type;

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <class T>
concept OptionVariable = Number<Element<T>> || std::is_same_v < Element<T>,
bool > || std::is_same_v<Element<T>, std::string> || std::is_same_v<Element<T>, std::filesystem::path>;

template <class T>
Value to_value(const T& element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return {static_cast<long double>(element), {}};
  } else {
    return {0, element};
  }
}

template <class T>
T from_value(const Value& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value.number);
  } else {
    return value.text;
  }
}

template <OptionVariable T>
OptionSpec describe_option(std::string flag, T& variable, std::string help) {
  using E = Element<T>;
  constexpr bool kList = !std::is_same_v<E, T>;
  OptionSpec spec;
  spec.flag = std::move(flag);
  spec.help = std::move(help);
  spec.list = kList;
  if constexpr (Number<E>) {
    spec.kind = std::is_integral_v<E> ? ValueKind::integer : ValueKind::real;
    spec.lowest = std::numeric_limits<E>::lowest();
    spec.highest = std::numeric_limits<E>::max();
  } else if constexpr (std::is_same_v<E, bool>) {
    spec.kind = ValueKind::boolean;
  } else if constexpr (std::is_same_v<E, std::filesystem::path>) {
    spec.kind = ValueKind::path;
  }
  spec.get = [&variable] {
    std::vector<Value> values;
    if constexpr (kList) {
      for (const auto& each : variable) values.push_back(to_value<E>(each));
    } else {
      values.push_back(to_value(variable));
    }
    return values;
  };
  spec.set = [&variable](const std::vector<Value>& values) {
    if constexpr (kList) {
      variable.clear();
      for (const Value& each : values) variable.push_back(from_value<E>(each));
    } else {
      variable = from_value<E>(values.front());
    }
  };
  return spec;
}

}  // namespace tw::detail
