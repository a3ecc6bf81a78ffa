// A departure profile: a CSV file of periods, each with a factor or a share.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "input/periods.hpp"
#include "input/readers.hpp"
#include "input/text.hpp"

namespace traffic {
namespace {

enum Column : std::uint8_t { kFactor, kShare, kPeriod };
constexpr std::array<CsvColumn, 5> kColumns{{{"factor multiplier scale", CsvColumn::number},
                                             {"share fraction proportion", CsvColumn::number},
                                             kPeriodColumn,
                                             kStartColumn,
                                             kEndColumn}};

constexpr std::size_t kMaxSteps = 100'000;
constexpr double kMaxFactor = 1e9;
/// Rounded shares may add up to a little more than the whole.
constexpr double kMaxTotalShare = 1.02;

double amount(const CsvTable& table, const CsvTable::Row& row, Column column) {
  const auto [value, own_unit] = row.measure(column);
  const bool percent = own_unit == "%" || table.heading(column).find('%') != std::string_view::npos;
  if (!is_one_of(own_unit, {"", "%"}) || value > kMaxFactor) {
    row.fail(fmt::format("{} {} is not a number from 0 to {:g}", kColumns[column].name(), shown(row.text(column)),
                         kMaxFactor));
  }
  return percent ? value / 100 : value;
}

}  // namespace

Profile read_profile(const TextFile& file) {
  const CsvTable table{file, kColumns, kMaxSteps};
  const PeriodReader periods{table, kPeriod};
  const bool by_share = !table.heading(kShare).empty();
  if (!periods.present()) file.fail(table.header_line(), "the header has no column time_period");
  if (by_share != table.heading(kFactor).empty()) {
    file.fail(table.header_line(), "the header needs the column factor or the column share, and not both");
  }

  std::vector<std::pair<ProfileStep, std::size_t>> rows;
  double total_share = 0;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const CsvTable::Row row = table[index];
    const Period period = periods.read(row);
    const double value = amount(table, row, by_share ? kShare : kFactor);
    total_share += by_share ? value : 0;
    if (total_share > kMaxTotalShare) row.fail("the shares add up to more than 1; write a quarter as 0.25 or 25%");
    rows.emplace_back(ProfileStep{period, by_share ? value / period.hours() : value}, row.line());
  }
  if (rows.empty()) file.fail(table.header_line(), "the file has no periods");
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first.period; });

  Profile profile;
  for (const auto& [step, line] : rows) {
    const Period period = step.period.from(rows[0].first.period.start_s);
    if (!profile.empty() && period.start_s < profile.back().period.end_s) {
      file.fail(line, fmt::format("the period overlaps that of line {}", rows[profile.size() - 1].second));
    }
    profile.push_back({period, step.factor});
  }
  return profile;
}

}  // namespace traffic
