// Options, statistics and the run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tw/detail/option.hpp>
#include <tw/model.hpp>
#include <tw/types.hpp>
#include <utility>
#include <vector>

namespace tw {

class RunResult;
struct RunSettings;

namespace detail {
struct Declarations;
class LpRunner;

enum class StatisticKind : std::uint8_t { counter, tally, level, ratio };

struct StatisticId {
  StatisticKind kind;
  /// Among those of its kind.
  std::uint32_t index;
};

/// A handle of something that LPs add to.
template <class Handle>
concept Measured = std::is_same_v<Handle, Counter> || std::is_same_v<Handle, Tally> || std::is_same_v<Handle, Level>;
}  // namespace detail

/// Limits what a user may give to an option whose variable is a `T`. Limits hold for each element of a vector, and
/// not for the default. From `Simulation::option`.
template <class T>
class Option {
 public:
  Option positive() requires detail::Number<detail::Element<T>> {
    spec_->positive = true;
    return *this;
  }
  Option at_least(long double minimum) requires detail::Number<detail::Element<T>> {
    spec_->minimum = minimum;
    return *this;
  }
  /// Both ends are allowed.
  Option between(long double minimum, long double maximum) requires detail::Number<detail::Element<T>> {
    spec_->maximum = maximum;
    return at_least(minimum);
  }
  Option one_of(std::vector<std::string> choices) requires std::is_same_v<detail::Element<T>, std::string> {
    spec_->choices = std::move(choices);
    return *this;
  }
  /// Lets `--branch` change it. The LPs' saved state and pending events must make sense under any new value.
  Option branchable() {
    spec_->branchable = true;
    return *this;
  }

 private:
  friend class Simulation;
  explicit Option(detail::OptionSpec& spec) : spec_(&spec) {}

  detail::OptionSpec* spec_;
};

/// A model's program: declare its options and statistics, then return `run` from `main`. A mistake in a
/// declaration, such as a name used twice, is reported by `run`, with status 1.
class Simulation {
 public:
  Simulation(std::string name, std::string description);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// Declares `flag`, such as "--cells", whose default is `variable`'s present value. `run` sets the variable before
  /// it calls the build function, and reports the value that it holds afterwards. An engine option of the same name
  /// stays reachable as `--tw-NAME`.
  template <class T>
  Option<T> option(std::string flag, T& variable, std::string help) {
    static_assert(detail::OptionVariable<T>,
                  "an option's variable must be a number, bool, std::string or std::filesystem::path, or a "
                  "std::vector of one of them, and not const");
    return Option<T>(add_option(detail::describe_option(std::move(flag), variable, std::move(help))));
  }

  /// For the build function: whether the user set this option, the model's or the engine's, on the command line or
  /// in the config file. Throws std::invalid_argument if there is no such option.
  [[nodiscard]] bool given(std::string_view flag) const;

  /// The end time where the user gives none. The build function may call this too.
  void default_end_time(Time time);
  /// For the build function: `--end-time`, or else the default so far, or else infinity.
  [[nodiscard]] Time end_time() const;
  /// For the build function: `--warmup`.
  [[nodiscard]] Time warmup() const;

  /// For the build function: one line on standard error, from rank 0 alone, even with `--quiet`.
  void warn(std::string message);

  /// For the build function: the model depends on what this file holds. A run is then refused if the file differs
  /// between ranks, or from that of the snapshot it resumes, or if an output would replace it.
  void input(std::filesystem::path file);
  /// For the build function: `input`, and the file's bytes until the run ends. They are mapped, not read, so the file
  /// may be larger than memory, and the ranks of a host share it. Throws InputError.
  [[nodiscard]] std::string_view map_input(const std::filesystem::path& file);

  /// Names are made of letters, digits, '_', '-' and '.'. The build function may call any of the rest too.
  Counter counter(std::string name, std::string help);
  Tally tally(std::string name, std::string help);
  Level level(std::string name, std::string help);
  /// One for each key, whose result is named `name.key`.
  Keyed<Counter> counter(const std::string& name, const std::string& help, const std::vector<std::string>& keys);
  Keyed<Tally> tally(const std::string& name, const std::string& help, const std::vector<std::string>& keys);
  Keyed<Level> level(const std::string& name, const std::string& help, const std::vector<std::string>& keys);

  /// A counter stands for its sum, and a tally or a level for its mean.
  template <detail::Measured Numerator, detail::Measured Denominator>
  Ratio ratio(std::string name, std::string help, Numerator numerator, Denominator denominator) {
    return add_ratio(std::move(name), std::move(help), id_of(numerator), id_of(denominator));
  }

  /// Also counts the tally's observations in bins. `edges` ascend, and each begins a bin; one more bin is below them.
  void histogram(Tally tally, const std::vector<double>& edges);
  void histogram(Keyed<Tally> tallies, const std::vector<double>& edges);

  /// Also reports the result for each `period` of virtual time, from time 0 on: the warm-up is not left out.
  template <detail::Measured Handle>
  void series(Handle handle, Time period) {
    add_series(id_of(handle), period);
  }
  template <class Handle>
  void series(Keyed<Handle> handles, Time period) {
    series(handles[0], period);
    for (std::size_t key = 1; key < handles.size(); ++key) series(handles[key], period);
  }
  void series(Ratio ratio, Time period) { add_series({detail::StatisticKind::ratio, ratio.index_}, period); }

  /// Written to `NAME.csv` in the folder that `--out` names. There is one header for each column.
  template <class... Columns>
  Table<Columns...> table(std::string name, std::vector<std::string> headers) {
    static_assert(sizeof...(Columns) > 0, "a table needs at least one column");
    Table<Columns...> handle;
    handle.index_ = add_table(std::move(name), std::move(headers), sizeof...(Columns));
    return handle;
  }

  /// Parses the options, calls `build` on every rank, simulates, reports, and returns the exit status. Call it once.
  int run(int argc, const char* const* argv, const std::function<void(Model&)>& build);
  /// A run for a caller that goes on afterwards: it reads no command line, and gives its results as values. It may be
  /// called many times, and forgets each time what `build` declared. See docs/library.md.
  [[nodiscard]] RunResult run(const RunSettings& settings, const std::function<void(Model&)>& build);

 private:
  friend class detail::LpRunner;

  static detail::StatisticId id_of(Counter counter) { return {detail::StatisticKind::counter, counter.index_}; }
  static detail::StatisticId id_of(Tally tally) { return {detail::StatisticKind::tally, tally.index_}; }
  static detail::StatisticId id_of(Level level) { return {detail::StatisticKind::level, level.index_}; }

  detail::OptionSpec& add_option(detail::OptionSpec spec);
  template <class Handle>
  Keyed<Handle> add_keyed(const std::string& name, const std::string& help, const std::vector<std::string>& keys);
  Ratio add_ratio(std::string name, std::string help, detail::StatisticId numerator, detail::StatisticId denominator);
  void add_series(detail::StatisticId id, Time period);
  std::uint32_t add_table(std::string name, std::vector<std::string> headers, std::size_t columns);

  std::unique_ptr<detail::Declarations> declarations_;
};

}  // namespace tw
