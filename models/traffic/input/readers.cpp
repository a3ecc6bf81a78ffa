#include "input/readers.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <system_error>

#include "input/text.hpp"

namespace traffic {
namespace {

namespace fs = std::filesystem;

/// The file `stem`.csv, in any letter case and perhaps in the plural.
std::optional<TextFile> read_table(const fs::path& folder, const std::string& stem, const FileReader& read) {
  std::error_code error;
  if (const fs::path exact = folder / (stem + ".csv"); fs::exists(exact, error)) return read(exact);
  std::optional<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, error}) {
    if (!is_one_of(lowercase(entry.path().filename().native()), {stem + ".csv", stem + "s.csv"})) continue;
    if (found) refuse(fmt::format("{}: more than one file could be {}.csv", folder.native(), stem));
    found = entry.path();
  }
  if (error) refuse(fmt::format("{}: {}", folder.native(), error.message()));
  return found ? std::optional{read(*found)} : std::nullopt;
}

TextFile read_required_table(const fs::path& folder, const std::string& stem, const FileReader& read) {
  std::optional<TextFile> file = read_table(folder, stem, read);
  if (!file) {
    refuse(fmt::format("{}: there is no {}.csv; a network is a GMNS folder or a TNTP _net.tntp file", folder.native(),
                       stem));
  }
  return std::move(*file);
}

}  // namespace

Network read_network(const std::string& path, const FileReader& read, const Units& units, Warnings& warnings,
                     ZoneNodes zone_nodes) {
  std::error_code ignored;  // Reading the file reports it.
  fs::path folder = path;
  if (!fs::is_directory(folder, ignored)) {
    const std::string name = lowercase(folder.filename().native());
    if (!is_one_of(name, {"link.csv", "links.csv", "node.csv", "nodes.csv", "config.csv"}) ||
        !fs::exists(folder, ignored)) {
      return read_tntp_network(read(path), units, warnings, zone_nodes);
    }
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  }
  TextFile links = read_required_table(folder, "link", read);
  const GmnsFiles files{read_required_table(folder, "node", read), std::move(links),
                        read_table(folder, "config", read)};
  return read_gmns_network(files, units, warnings, zone_nodes);
}

}  // namespace traffic
