// The columns of a CSV file that say to which part of the day a row belongs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "input/csv_table.hpp"
#include "network.hpp"

namespace traffic {

/// A table that has periods lists these three columns together, in this order.
inline constexpr CsvColumn kPeriodColumn{
    "time_period demand_period period time_of_day tod time_day time_interval time_slice time_window interval hour "
    "period_id period_name time_period_id demand_period_id departure_period departure_hour departure_time"};
inline constexpr CsvColumn kStartColumn{"start_time begin_time from_time period_start time_from start begin"};
inline constexpr CsvColumn kEndColumn{"end_time to_time period_end time_to end"};

/// Reads "0700_0830", "7:00-8:30" or "7 am to 8:30 am" from one column, or such times from two.
class PeriodReader {
 public:
  /// `first` is the place of `kPeriodColumn` among the table's columns.
  PeriodReader(const CsvTable& table, std::size_t first);

  /// Whether the file has any of the columns.
  [[nodiscard]] bool present() const { return !table_.heading(column_).empty(); }
  /// The row's period as the file spells it, with its heading.
  [[nodiscard]] std::string quoted(const CsvTable::Row& row) const;
  /// In seconds from midnight, or nothing if the row does not tell both times.
  [[nodiscard]] std::optional<Period> find(const CsvTable::Row& row) const;
  /// The same, but refuses such a row.
  [[nodiscard]] Period read(const CsvTable::Row& row) const;

 private:
  [[nodiscard]] std::optional<Period> from_two_columns(const CsvTable::Row& row) const;

  const CsvTable& table_;
  /// The column of whole periods, or that of their starts if `end_column_` is set.
  std::size_t column_;
  std::optional<std::size_t> end_column_;
  bool by_hour_ = false;
};

}  // namespace traffic
