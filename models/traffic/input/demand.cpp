// Origin-destination demand, from a TNTP trips file or a CSV file.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <tuple>

#include "input/csv_table.hpp"
#include "input/periods.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"
#include "input/tntp_header.hpp"

namespace traffic {
namespace {

enum Column : std::uint8_t { kOrigin, kDestination, kVolume, kPeriod };
constexpr std::array<CsvColumn, 6> kColumns{{
    {"origin o_zone_id origin_zone_id origin_zone origin_id orig_taz o_taz from_zone_id from_zone o_node_id "
     "from_node_id from_node orig from o",
     CsvColumn::text, CsvColumn::required},
    {"destination d_zone_id destination_zone_id destination_zone destination_id dest_taz d_taz to_zone_id to_zone "
     "d_node_id to_node_id to_node dest to d",
     CsvColumn::text, CsvColumn::required},
    {"volume trips demand flow total vehicles count value od ton", CsvColumn::number, CsvColumn::required},
    kPeriodColumn,
    kStartColumn,
    kEndColumn,
}};

/// The words of a line of trips. A colon is one, and a comma belongs to a word only between two digits.
void split_trips(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const char c = at < line.size() ? line[at] : ' ';
    const bool in_number =
        c == ',' && at > start && at + 1 < line.size() && is_digit(line[at - 1]) && is_digit(line[at + 1]);
    if (in_number || (c != ' ' && c != '\t' && c != ';' && c != ':' && c != ',' && c != '"')) continue;
    if (at > start) words.push_back(line.substr(start, at - start));
    if (c == ':') words.push_back(line.substr(at, 1));
    start = at + 1;
  }
}

bool starts_origin(const std::vector<std::string_view>& words) {
  return words.size() >= 2 && words[0].size() == 6 && lowercase(words[0]) == "origin" && whole_number(words[1]);
}

bool is_tntp(const TextFile& file) {
  std::vector<std::string_view> words;
  for (Lines line{file}; line.next() && line.number() <= 100;) {
    split_trips(tntp_content(line.text()), words);
    if (starts_origin(words)) return true;
  }
  return !TntpHeader{file}.empty();
}

class Reader {
 public:
  Reader(const TextFile& file, Network& network, Warnings& warnings)
      : file_(file), network_(network), warnings_(warnings) {}

  void read_csv() {
    const CsvTable table{file_, kColumns, kMaxPairs, CsvTable::Header::optional};
    if (table.size() == 0) file_.fail(table.header_line(), "the file has no trips");
    by_zone_ = keyword(table.heading(kOrigin)).find("node") == std::string::npos;
    const PeriodReader periods{table, kPeriod};
    const bool timed = is_timed(table, periods);
    if (!periods.present()) unread_heading_ = table.unread_heading();
    std::uint32_t zero_s = UINT32_MAX;
    for (std::size_t index = 0; index < table.size(); ++index) {
      const CsvTable::Row row = table[index];
      const std::string_view origin = row.id(kOrigin);
      const std::string_view destination = row.id(kDestination);
      if (!row.has(kVolume)) {
        skip_blank(row.line());
        if (const auto period = timed ? periods.find(row) : std::nullopt) zero_s = std::min(zero_s, period->start_s);
        continue;
      }
      const Period period = timed ? periods.read(row) : Period{};
      zero_s = std::min(zero_s, period.start_s);
      add(origin, destination, row.amount(kVolume), row.line(), period);
    }
    for (Flow& flow : demand_) flow.period = flow.period.from(zero_s);
  }

  void read_tntp() {
    const TntpHeader header{file_};
    if (const auto tag = header.find("NUMBER OF LINKS")) {
      file_.fail(tag->line, "this is a network; give it to --network, and the _trips.tntp file to --trips");
    }
    NumberReader numbers{file_, '\t'};
    std::vector<std::string_view> words;
    for (Lines line{file_}; line.next();) {
      split_trips(tntp_content(line.text()), words);
      for (const std::string_view word : words) numbers.observe(word);
    }

    std::string_view origin;
    Lines line = header.body();
    while (line.next()) {
      split_trips(tntp_content(line.text()), words);
      std::size_t at = 0;
      if (starts_origin(words)) {
        origin = words[1];
        at = 2;
      } else if (origin.empty() && !words.empty() && is_letter(words[0][0]) && lowercase(words[0]) != "origin") {
        continue;  // A title.
      }
      while (at < words.size()) {
        if (origin.empty() || at + 1 >= words.size() || words[at + 1] != ":" || !whole_number(words[at])) {
          file_.fail(line.number(),
                     fmt::format(R"(expected "Origin N"{} at {})",
                                 origin.empty() ? "" : R"( or "destination : volume;")", shown(words[at])));
        }
        const bool last = at + 2 == words.size();
        if (last && line.unterminated() && !trimmed(line.text()).ends_with(';')) {
          file_.fail(line.number(), "the last volume is missing; the file is cut short");
        }
        if (last || (at + 3 < words.size() && words[at + 3] == ":")) {
          skip_blank(line.number());
          at += 2;
        } else {
          add(origin, words[at], numbers.amount(words[at + 2], line.number(), "the volume"), line.number());
          at += 3;
        }
      }
    }
    if (origin.empty()) file_.fail(line.number(), "the file has no trips");
    if (const auto tag = header.find("TOTAL OD FLOW")) {
      const double declared = numbers.amount(tag->value, tag->line, "<TOTAL OD FLOW>");
      // The total is often rounded, to a whole number or to six figures.
      if (std::abs(total_ - declared) > std::max(0.5, 1e-4 * declared)) {
        warnings_.push_back(
            file_.at(tag->line, fmt::format("the volumes add up to {:.8g}, but <TOTAL OD FLOW> is {:.8g}; "
                                            "the file may be incomplete",
                                            total_, declared)));
      }
    }
  }

  Demand take() {
    if (blanks_ != 0) {
      warnings_.push_back(file_.at(
          first_blank_line_, fmt::format("{} rows have no volume and give no trips; this is the first", blanks_)));
    }
    std::ranges::stable_sort(demand_, {},
                             [](const Flow& flow) { return std::tie(flow.origin, flow.period, flow.destination); });
    warn_of_unread_periods();
    return std::move(demand_);
  }

 private:
  /// A file that is all of one period, which it only names, has nothing to keep apart.
  bool is_timed(const CsvTable& table, const PeriodReader& periods) {
    if (!periods.present()) return false;
    if (periods.find(table[0])) return true;
    const std::string first = periods.quoted(table[0]);
    for (std::size_t index = 1; index < table.size(); ++index) {
      if (periods.quoted(table[index]) != first) return true;
    }
    warnings_.push_back(fmt::format(
        "{}: every row has {}, which tells no times, so the volumes are taken for trips an hour", file_.name(), first));
    return false;
  }

  /// A column of periods may have a heading that is not known here. The pairs then repeat.
  void warn_of_unread_periods() {
    const auto pair_of = [](const Flow& flow) { return std::tie(flow.origin, flow.destination); };
    if (unread_heading_.empty() || std::ranges::adjacent_find(demand_, {}, pair_of) == demand_.end()) return;
    warnings_.push_back(
        fmt::format("{}: the volumes of repeated pairs are added up, and columns such as {} are not read; if one holds "
                    "periods, name it time_period",
                    file_.name(), shown(unread_heading_)));
  }

  void skip_blank(std::size_t line) {
    if (blanks_++ == 0) first_blank_line_ = line;
  }

  void add(std::string_view origin, std::string_view destination, double volume, std::size_t line, Period period = {}) {
    total_ += volume;
    if (volume == 0) return;
    const Flow flow{node(origin, line), node(destination, line), period.whole_run() ? volume : volume / period.hours(),
                    period};
    if (flow.origin == flow.destination) return;
    if (demand_.size() == kMaxPairs) file_.fail(line, fmt::format("more than the limit of {} pairs", kMaxPairs));
    demand_.push_back(flow);
  }

  NodeIndex node(std::string_view id, std::size_t line) {
    if (const auto zone = by_zone_ ? network_.zone_ids.find(id) : std::nullopt) return *zone;
    if (const auto known = network_.node_ids.find(id)) return *known;
    const std::uint64_t number = whole_number(id).value_or(0);
    if (number == 0 || number > network_.numbered_nodes) {
      file_.fail(line, fmt::format("the network has no {} {}", by_zone_ ? "zone or node" : "node", shown(id)));
    }
    return network_.numbered_node(number);
  }

  const TextFile& file_;
  Network& network_;
  Warnings& warnings_;
  Demand demand_;
  std::string unread_heading_;
  std::size_t blanks_ = 0;
  std::size_t first_blank_line_ = 0;
  double total_ = 0;
  bool by_zone_ = true;
};

}  // namespace

Demand read_demand(const TextFile& file, Network& network, Warnings& warnings) {
  Reader reader{file, network, warnings};
  if (is_tntp(file)) {
    reader.read_tntp();
  } else {
    reader.read_csv();
  }
  return reader.take();
}

}  // namespace traffic
