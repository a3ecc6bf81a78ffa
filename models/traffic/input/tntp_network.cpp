// A TNTP network: metadata, then a row for each link.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "input/numbers.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"
#include "input/tntp_header.hpp"

namespace traffic {
namespace {

enum LinkColumn : std::uint8_t { kFrom, kTo, kCapacity, kLength, kTime, kB, kPower };
constexpr std::size_t kNeededColumns = kTime + 1;
constexpr std::string_view kLinksTag = "NUMBER OF LINKS";

using LinkCells = std::vector<std::string_view>;

void split_row(std::string_view row, LinkCells& cells) {
  split(row, " \t;\"", cells);
  if (cells.size() < kNeededColumns && std::ranges::count(row, ',') >= kTime) split(row, " \t;\",", cells);
}

/// Splits at every single delimiter, as a spreadsheet means it, if that gives `width` cells of one word at most.
void restore_empty_cells(std::string_view row, std::size_t width, LinkCells& cells) {
  for (const char delimiter : {'\t', ';', ','}) {
    LinkCells exact;
    for (std::size_t start = 0; start <= row.size() && exact.size() <= width;) {
      const std::size_t end = std::min(row.find(delimiter, start), row.size());
      exact.push_back(trimmed(row.substr(start, end - start), " \""));
      start = end + 1;
    }
    if (exact.size() == width && cells.size() == width - static_cast<std::size_t>(std::ranges::count(exact, ""))) {
      cells = std::move(exact);
      return;
    }
  }
}

class TntpReader {
 public:
  TntpReader(const TextFile& file, const Units& units, Warnings& warnings)
      : file_(file), units_(units), warnings_(warnings), header_(file), numbers_(file, '\t') {}

  Network read(ZoneNodes zone_nodes) {
    const std::optional<std::uint64_t> declared = header_.count(kLinksTag);
    if (declared > kMaxLinks) {
      file_.fail(header_.find(kLinksTag)->line, fmt::format("more than the limit of {} links", kMaxLinks));
    }
    if (const auto tag = header_.find("TOTAL OD FLOW"); tag && !declared) {
      file_.fail(tag->line, "this is a table of trips; give it to --trips, and the _net.tntp file to --network");
    }
    network_.first_passable = first_passable(zone_nodes);
    network_.numbered_nodes =
        std::max(header_.count("NUMBER OF NODES").value_or(0), header_.count("NUMBER OF ZONES").value_or(0));

    Lines line = header_.body();
    for (Lines ahead = line; ahead.next();) {
      split_row(tntp_content(ahead.text()), cells_);
      for (const std::string_view cell : cells_) numbers_.observe(cell);
    }
    while (line.next()) read_row(line);

    if (declared && rows_ != *declared) {
      const std::string cause = fmt::format("the file has {} links, but <{}> is {}", rows_, kLinksTag, *declared);
      if (rows_ < *declared) file_.fail(line.number(), cause);
      warnings_.push_back(file_.at(header_.find(kLinksTag)->line, cause + "; all are used"));
    }
    if (network_.links.empty()) file_.fail(line.number(), "the file has no open link; it is not a TNTP network");
    if (const std::size_t closed = rows_ - network_.links.size(); closed != 0) {
      warnings_.push_back(fmt::format("{}: {} links have an infinite time and are left out", file_.name(), closed));
    }
    check_plausible(network_, file_.name(), "--length-unit and --time-unit", warnings_);
    return std::move(network_);
  }

 private:
  [[nodiscard]] std::uint64_t first_passable(ZoneNodes zone_nodes) const {
    const std::uint64_t declared = header_.count("FIRST THRU NODE").value_or(0);
    if (zone_nodes != ZoneNodes::centroids) return zone_nodes == ZoneNodes::automatic ? declared : 0;
    const std::optional<std::uint64_t> zones = header_.count("NUMBER OF ZONES");
    if (!zones && declared <= 1) file_.fail(1, "--zone-nodes centroids needs <NUMBER OF ZONES>");
    return std::max(declared, zones.value_or(0) + 1);
  }

  void read_row(const Lines& line) {
    const std::string_view row = tntp_content(line.text());
    // Above the first link, words are a title or headings that lack their "~".
    if (row.empty() || (rows_ == 0 && std::ranges::count_if(row, is_letter) > std::ranges::count_if(row, is_digit))) {
      return;
    }
    line_ = line.number();
    split_row(row, cells_);
    if (cells_.size() < first_width_) restore_empty_cells(row, first_width_, cells_);
    check_width(row, line.unterminated());
    if (++rows_ > kMaxLinks) file_.fail(line_, fmt::format("more than the limit of {} links", kMaxLinks));

    Link link{std::to_string(rows_), "", node(kFrom), node(kTo)};
    link.capacity_per_hour = capacity_per_hour();
    const double length = numbers_.amount_or_infinity(cells_[kLength], line_, "the length");
    // A file that works its times out from the lengths has none for a length of zero.
    const bool instant = length == 0 && cells_[kTime].empty();
    const double time = instant ? 0 : numbers_.amount_or_infinity(cells_[kTime], line_, "the free-flow time");
    if (std::isinf(time)) return;
    link.free_time_s = time * units_.time_s.value_or(60);
    link.length_m = length * units_.length_m.value_or(kMileM);
    if (link.free_time_s > kMaxLinkTimeS || link.length_m > kMaxLinkLengthM) {
      file_.fail(line_, fmt::format("the link is past the limit of {:g} m or {:g} s", kMaxLinkLengthM, kMaxLinkTimeS));
    }
    network_.links.push_back(std::move(link));
  }

  void check_width(std::string_view row, bool unterminated) {
    if (cells_.size() < kNeededColumns) {
      file_.fail(line_, fmt::format("a link needs two nodes, a capacity, a length and a free-flow time, but the row {} "
                                    "has {} values",
                                    shown(row), cells_.size()));
    }
    if (rows_ == 0) first_width_ = cells_.size();
    if (cells_.size() == first_width_) return;
    const std::string cause = fmt::format("the row has {} values and the first has {}", cells_.size(), first_width_);
    if (unterminated && cells_.size() == kNeededColumns) file_.fail(line_, cause + "; the file is cut short");
    if (!std::exchange(warned_of_width_, true)) warnings_.push_back(file_.at(line_, cause + "; check their columns"));
  }

  NodeIndex node(LinkColumn column) {
    const std::optional<std::uint64_t> number = whole_number(cells_[column]);
    if (!number) file_.fail(line_, fmt::format("the node {} is not a whole number", shown(cells_[column])));
    const NodeIndex index = network_.numbered_node(*number);
    if (index >= kMaxNodes) file_.fail(line_, fmt::format("more than the limit of {} nodes", kMaxNodes));
    return index;
  }

  [[nodiscard]] double capacity_per_hour() const {
    double capacity = numbers_.amount_or_infinity(cells_[kCapacity], line_, "the capacity");
    // Some files put 1 here and fold the capacity into B. It is then the flow at which their delay function adds
    // the customary 15%.
    if (capacity == 1 && cells_.size() > kPower) {
      const double b = numbers_.amount(cells_[kB], line_, "B");
      const double power = numbers_.amount(cells_[kPower], line_, "the power");
      capacity = b > 0 && power > 0 ? std::pow(0.15 / b, 1 / power) : 0;
    }
    return std::isinf(capacity) ? 0 : capacity;
  }

  const TextFile& file_;
  const Units& units_;
  Warnings& warnings_;
  TntpHeader header_;
  NumberReader numbers_;
  Network network_;
  LinkCells cells_;
  std::size_t line_ = 0;
  std::size_t rows_ = 0;
  std::size_t first_width_ = 0;
  bool warned_of_width_ = false;
};

}  // namespace

Network read_tntp_network(const TextFile& file, const Units& units, Warnings& warnings, ZoneNodes zone_nodes) {
  return TntpReader{file, units, warnings}.read(zone_nodes);
}

}  // namespace traffic
