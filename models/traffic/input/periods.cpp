#include "input/periods.hpp"

#include <fmt/format.h>

#include <vector>

#include "input/numbers.hpp"
#include "input/text.hpp"
#include "input/units.hpp"

namespace traffic {
namespace {

constexpr std::uint32_t kHour = 3600;
constexpr std::uint32_t kDay = 24 * kHour;
constexpr double kLatestS = 1e9;

struct ClockTime {
  std::uint32_t seconds;
  bool has_am_or_pm;
};

/// "0730", "7:30", "07:30:00" or "7:30 pm". A bare "7" or "730" could count minutes, so it is none.
std::optional<ClockTime> clock_time(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_not_of("0123456789: "), cell.size());
  const std::string half = keyword(cell.substr(end));
  if (end != cell.size() && !is_one_of(half, {"am", "pm"})) return std::nullopt;
  const std::string_view digits = trimmed(cell.substr(0, end));
  std::vector<std::string_view> parts;
  split(digits, ":", parts);
  const bool packed = parts.size() == 1 && digits.size() == 4;
  if (packed) parts = {digits.substr(0, 2), digits.substr(2)};
  if (parts.size() < (half.empty() ? 2U : 1U) || parts.size() > 3) return std::nullopt;

  std::uint32_t seconds = 0;
  for (std::size_t at = 0; at < 3; ++at) {
    const std::string_view part = at < parts.size() ? parts[at] : "00";
    if (!all_digits(part) || part.size() > 2 || (at != 0 && (part.size() != 2 || part[0] > '5'))) return std::nullopt;
    seconds = seconds * 60 + static_cast<std::uint32_t>(whole_number(part).value_or(0));
  }
  if (half.empty()) return packed && seconds > kDay ? std::nullopt : std::optional{ClockTime{seconds, false}};
  if (seconds < kHour || seconds >= 13 * kHour) return std::nullopt;
  return ClockTime{seconds % (12 * kHour) + (half == "pm" ? 12 * kHour : 0), true};
}

std::optional<Period> between(std::string_view from, std::string_view to) {
  const std::optional<ClockTime> start = clock_time(from);
  const std::optional<ClockTime> end = clock_time(to);
  // In "4:00-6:00 pm" the first time is not what it says.
  if (!start || !end || start->has_am_or_pm != end->has_am_or_pm) return std::nullopt;
  // An evening period may run past midnight, but "11:00-1:00" more likely ends after noon.
  const bool overnight = end->seconds < start->seconds && start->seconds >= 13 * kHour;
  const Period period{start->seconds, end->seconds + (overnight ? kDay : 0)};
  return period.start_s < period.end_s ? std::optional{period} : std::nullopt;
}

std::optional<Period> clock_range(std::string_view cell) {
  const std::string text = lowercase(cell);
  for (const std::string_view mark : {"_", "-", "\u2013", "\u2014", "to"}) {
    const std::size_t at = text.find(mark);
    if (at != std::string::npos) return between(cell.substr(0, at), cell.substr(at + mark.size()));
  }
  return std::nullopt;
}

}  // namespace

PeriodReader::PeriodReader(const CsvTable& table, std::size_t first) : table_(table), column_(first) {
  const auto has = [&](std::size_t column) { return !table.heading(column).empty(); };
  if (has(first + 1) && has(first + 2)) end_column_ = first + 2;
  if (end_column_ || !has(first)) column_ = has(first + 1) ? first + 1 : first + 2;
  by_hour_ = is_one_of(keyword(table.heading(column_)), {"hour", "departurehour"});
}

std::string PeriodReader::quoted(const CsvTable::Row& row) const {
  const auto cell = [&](std::size_t column) {
    return fmt::format("{} {}", table_.heading(column), shown(row.text(column)));
  };
  return end_column_ ? fmt::format("{} to {}", cell(column_), cell(*end_column_)) : cell(column_);
}

std::optional<Period> PeriodReader::find(const CsvTable::Row& row) const {
  if (end_column_) return from_two_columns(row);
  if (const std::optional<std::uint64_t> hour = whole_number(row.text(column_)); by_hour_ && hour && *hour <= 24) {
    const auto start_s = static_cast<std::uint32_t>(*hour * kHour);
    return Period{start_s, start_s + kHour};
  }
  return clock_range(row.text(column_));
}

Period PeriodReader::read(const CsvTable::Row& row) const {
  const std::optional<Period> period = find(row);
  if (!period) {
    row.fail(fmt::format("{} does not tell when the period starts and ends; write {}", quoted(row),
                         end_column_ ? "times such as 07:00 and 09:00, or whole numbers under headings with a unit, "
                                       "such as start_time (min)"
                                     : "a time_period such as 0700_0900"));
  }
  return *period;
}

std::optional<Period> PeriodReader::from_two_columns(const CsvTable::Row& row) const {
  const auto counted = [&](std::size_t column) -> std::optional<std::uint32_t> {
    const std::optional<double> unit_s = time_unit_s(table_.unit(column));
    const std::optional<std::uint64_t> count = whole_number(row.text(column));
    if (!unit_s || !count || static_cast<double>(*count) * *unit_s > kLatestS) return std::nullopt;
    return static_cast<std::uint32_t>(static_cast<double>(*count) * *unit_s);
  };
  const std::optional<std::uint32_t> start_s = counted(column_);
  const std::optional<std::uint32_t> end_s = counted(*end_column_);
  if (!start_s && !end_s) return between(row.text(column_), row.text(*end_column_));
  return start_s && end_s && *start_s < *end_s ? std::optional{Period{*start_s, *end_s}} : std::nullopt;
}

}  // namespace traffic
