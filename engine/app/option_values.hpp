// Options' values as text, in both directions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tw/detail/option.hpp>
#include <vector>

namespace tw::engine {

std::string lower_case(std::string_view text);
std::string_view trim_front(std::string_view text);
std::string_view trim(std::string_view text);

/// Sets the option's variable from what the user typed: one word, or any number for a list. Throws InputError, whose
/// message begins with `label`, and then leaves the variable as it was.
void assign(detail::OptionSpec& option, const std::vector<std::string>& words, std::string_view label);

/// The shortest double that stands for the value in the option's own type, so that a float's 0.1 stays 0.1.
double real_of(const detail::OptionSpec& option, const detail::Value& value);
/// The variable's present value, as a user would type it.
std::string value_text(const detail::OptionSpec& option);
/// The same, but with one spelling for each path: `./roads/` is `roads`.
std::string normal_value_text(const detail::OptionSpec& option);
/// Such as "at least 1" or "one of a, b"; empty if any value of the type will do.
std::string limits_text(const detail::OptionSpec& option);
bool holds_allowed_value(const detail::OptionSpec& option);

/// Such as "256M" or "1.5 GiB", in powers of 1024. Throws InputError.
std::uint64_t parse_size(std::string_view text, std::string_view label);

}  // namespace tw::engine
