#include "engine/app/input_files.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <system_error>
#include <tw/types.hpp>

#include "engine/job/checksum.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

std::string checksum_of(const fs::path& path) {
  // A pipe cannot be read twice.
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return "none";
  std::ifstream file{path, std::ios::binary};
  std::string block(std::size_t{1} << 16, '\0');
  Checksum checksum;
  while (file) {
    file.read(block.data(), std::ssize(block));
    checksum.add({block.data(), static_cast<std::size_t>(file.gcount())});
  }
  if (!file.eof()) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
  }
  return fmt::format("{:016x}", checksum.value());
}

}  // namespace

std::vector<Fact> describe_inputs(const std::vector<fs::path>& files) {
  // By name, but read as given: `..` after a symbolic link is not what it seems.
  std::map<std::string, fs::path> distinct;
  for (const fs::path& file : files) distinct.emplace(file.lexically_normal(), file);
  if (distinct.empty()) return {};
  // A snapshot may lack any of these, since a rebuilt program may have begun to name its inputs.
  std::vector<Fact> facts{{"the number of input files", fmt::format("{}", distinct.size()), true}};
  for (const auto& [name, file] : distinct) facts.push_back({checksum_fact(name), checksum_of(file), true});
  return facts;
}

}  // namespace tw::engine
