#include "engine/app/library_run.hpp"

#include <fmt/format.h>

#include "engine/app/engine_options.hpp"
#include "engine/app/run.hpp"
#include "engine/app/spelling.hpp"
#include "engine/worker/stream_state.hpp"

namespace tw::engine {
namespace {

std::vector<GivenOption> options_of(detail::Declarations& model, const RunSettings& settings) {
  std::vector<GivenOption> given;
  const auto add = [&](std::string_view flag, const auto& value) {
    if (value) given.push_back({model.find(flag), {fmt::format("{}", *value)}});
  };
  add("--tw-end-time", settings.end_time);
  add("--tw-warmup", settings.warmup);
  add("--tw-seed", settings.seed);
  add("--tw-threads", settings.threads);
  for (const auto& [flag, word] : settings.options) {
    detail::OptionSpec* const option = model.find(flag);
    if (option == nullptr) throw InputError(fmt::format("unknown option {}; {}", flag, advice_on(flag, model)));
    if (option == model.find("--tw-help") || option == model.find("--tw-version")) {
      throw InputError(flag + " belongs on a command line");
    }
    if (std::ranges::count(given, option, &GivenOption::option) != 0) {
      throw InputError(fmt::format("{} is set twice in the settings", model.flag_of(*option)));
    }
    given.push_back({option, {word}});
  }
  return given;
}

/// Makes each run begin as the first did.
class SavedDeclarations {
 public:
  explicit SavedDeclarations(detail::Declarations& model) : model_(model), saved_(model) {
    for (const detail::OptionSpec& option : model.model_options) values_.push_back(option.get());
  }
  SavedDeclarations(const SavedDeclarations&) = delete;
  SavedDeclarations& operator=(const SavedDeclarations&) = delete;

  ~SavedDeclarations() {
    std::deque<detail::OptionSpec>& options = model_.model_options;
    options.resize(values_.size());
    for (std::size_t i = 0; i < options.size(); ++i) {
      if (std::exchange(options[i].given, false)) options[i].set(values_[i]);
    }
    // The caller's `Option` handles point at the originals.
    saved_.model_options.swap(options);
    model_ = std::move(saved_);
  }

 private:
  detail::Declarations& model_;
  detail::Declarations saved_;
  std::vector<std::vector<detail::Value>> values_;
};

}  // namespace

RunResult run_as_library(detail::Declarations& model, const RunSettings& settings,
                         const std::function<void(Model&)>& build) {
  RunResult result;
  const RunClaim claim;
  Error error = claim.refusal();
  if (!error) {
    const SavedDeclarations declarations{model};
    const StandardStreamStates streams;
    const auto set_options = [&](EngineOptions& options) {
      options.take(options_of(model, settings));
      options.quiet = true;
    };
    error = run_model(model, {set_options, settings.communicator, settings.watch_shared_data, &result}, build);
    streams.restore();
  }
  result.status = error.status;
  result.message = std::move(error.message);
  // A run also fails if, after its end, a file of results cannot be written.
  if (error && result.outcome != RunResult::Outcome::interrupted) result.outcome = RunResult::Outcome::failed;
  return result;
}

}  // namespace tw::engine
