// Files of `key = value` lines, in the flat part of TOML or INI.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tw::engine {

struct ConfigEntry {
  int line = 0;
  std::string key;
  /// The items of an array, or else the one value.
  std::vector<std::string> values;
  /// The value stands without quotes or brackets, so it may be a list with spaces or commas between the items.
  bool bare = false;
};

/// `bytes` are UTF-8, UTF-16 or UTF-32. Throws InputError that names `file` and the line.
std::vector<ConfigEntry> parse_config(std::string_view bytes, std::string_view file);
std::vector<ConfigEntry> read_config(const std::filesystem::path& file);

}  // namespace tw::engine
