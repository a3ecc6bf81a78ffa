// One table's CSV file.
#pragma once

#include <filesystem>
#include <string>
#include <tw/detail/cells.hpp>
#include <vector>

#include "engine/output/output_file.hpp"

namespace tw::engine {

struct TableLayout {
  std::string name;
  std::vector<std::string> headers;

  [[nodiscard]] std::filesystem::path path_in(const std::filesystem::path& folder) const {
    return folder / (name + ".csv");
  }
};

/// Begins with the header row.
class TableFile : public OutputFile {
 public:
  TableFile(const std::filesystem::path& folder, const TableLayout& layout) : OutputFile(layout.path_in(folder)) {
    fmt::memory_buffer row;
    for (const std::string& header : layout.headers) detail::append_cell(row, header);
    row[row.size() - 1] = '\n';
    write({row.data(), row.size()});
  }
};

}  // namespace tw::engine
