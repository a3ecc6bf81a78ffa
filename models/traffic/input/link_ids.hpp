// The link ids of a GMNS file. Rows may share one, as long as their nodes tell them apart.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "input/csv_table.hpp"
#include "input/text.hpp"
#include "network.hpp"

namespace traffic {

class LinkIds {
 public:
  /// Refuses a row that repeats both the id and a direction of an earlier one. `id` must outlive this object.
  void add(const CsvTable::Row& row, std::string_view id, const Link& link, bool directed) {
    const Use use{link.from, link.to, directed, row.line()};
    const auto [entry, is_new] = first_uses_.emplace(id, use);
    if (is_new) return;
    const Use& first = entry->second;
    add_directions(row, id, first);
    add_directions(row, id, use);
    if ((first.from != use.to || first.to != use.from) && borrowed_++ == 0) first_borrowed_line_ = use.line;
  }

  /// The rows that have the id of another road, and not just that of their own road's other direction.
  [[nodiscard]] std::size_t borrowed() const { return borrowed_; }
  [[nodiscard]] std::size_t first_borrowed_line() const { return first_borrowed_line_; }

 private:
  struct Use {
    NodeIndex from;
    NodeIndex to;
    bool directed;
    std::size_t line;
  };

  void add_directions(const CsvTable::Row& row, std::string_view id, const Use& use) {
    const auto add_one = [&](NodeIndex from, NodeIndex to) {
      const std::size_t line = shared_.emplace(std::tuple{id, from, to}, use.line).first->second;
      if (line == use.line) return;
      row.fail(fmt::format("link_id {} is used on line {} too, for the same direction between the same nodes",
                           shown(id), line));
    };
    add_one(use.from, use.to);
    if (!use.directed) add_one(use.to, use.from);
  }

  std::unordered_map<std::string_view, Use> first_uses_;
  /// The line of each direction of the ids that repeat.
  std::map<std::tuple<std::string_view, NodeIndex, NodeIndex>, std::size_t> shared_;
  std::size_t borrowed_ = 0;
  std::size_t first_borrowed_line_ = 0;
};

}  // namespace traffic
