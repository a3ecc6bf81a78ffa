#include "engine/app/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <tw/types.hpp>
#include <utility>

#include "engine/app/option_values.hpp"
#include "engine/app/spelling.hpp"

namespace tw::engine {
namespace {

using detail::OptionSpec;
using detail::ValueKind;

constexpr std::size_t kHelpColumn = 30;
constexpr std::size_t kHelpWidth = 100;

bool is_switch(const OptionSpec& option) { return option.kind == ValueKind::boolean && !option.list; }

std::string placeholder(const OptionSpec& option) {
  if (is_switch(option)) return "";
  if (option.kind == ValueKind::boolean) return "BOOL";
  if (option.kind == ValueKind::integer) return "N";
  if (option.kind == ValueKind::real) return "X";
  if (option.kind == ValueKind::path) return "PATH";
  return option.choices.empty() ? "TEXT" : "NAME";
}

std::string wrapped(std::string text) {
  constexpr std::size_t kRoom = kHelpWidth - kHelpColumn;
  for (std::size_t start = 0; text.size() - start > kRoom;) {
    const std::size_t gap = text.rfind(' ', start + kRoom);
    if (gap == std::string::npos || gap < start) break;
    text[gap] = '\n';
    start = gap + 1;
  }
  return text;
}

std::string explanation(const OptionSpec& option) {
  std::string notes = limits_text(option);
  if (option.branchable) notes += notes.empty() ? "branchable" : "; branchable";
  const std::string value = value_text(option);
  // A value outside the limits stands for "not set", and the option's own help says what happens then.
  if (!value.empty() && !(is_switch(option) && value == "false") && holds_allowed_value(option)) {
    notes += fmt::format("{}default {}", notes.empty() ? "" : "; ", value);
  }
  return wrapped(notes.empty() ? option.help : fmt::format("{} ({})", option.help, notes));
}

/// CLI11's own layout changes with its version.
std::string help_entry(detail::Declarations& model, const OptionSpec& option) {
  const std::string usage =
      fmt::format("  {} {}{}", model.flag_of(option), placeholder(option), option.list ? "..." : "");
  const std::string indent(kHelpColumn, ' ');
  std::string entry = usage + (usage.size() < kHelpColumn ? indent.substr(usage.size()) : '\n' + indent);
  for (const char letter : explanation(option)) {
    entry += letter;
    if (letter == '\n') entry += indent;
  }
  return entry + '\n';
}

std::vector<std::pair<OptionSpec*, CLI::Option*>> declare(CLI::App& app, detail::Declarations& model) {
  app.set_help_flag();
  std::vector<std::pair<OptionSpec*, CLI::Option*>> declared;
  for (auto* options : {&model.model_options, &model.engine_options}) {
    for (OptionSpec& option : *options) {
      CLI::Option* parsed = app.add_option(model.flag_of(option));
      if (option.list) parsed->expected(1, -1)->allow_extra_args();
      declared.emplace_back(&option, parsed->take_all());
    }
  }
  return declared;
}

/// Spells each flag as CLI11 knows it and gives each switch a value. Left to itself, CLI11 would take the next flag
/// for a missing or empty value.
std::vector<std::string> normalised(detail::Declarations& model, const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string word = arguments[at] == "-h" ? "--tw-help" : arguments[at];
    if (!word.starts_with("--")) {
      words.push_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    const std::string flag = word.substr(0, equals);
    const OptionSpec* option = model.find(flag);
    if (option == nullptr) throw InputError(fmt::format("unknown option {}; {}", flag, advice_on(flag, model)));
    words.push_back(model.flag_of(*option));
    const bool last = at + 1 == arguments.size() || arguments[at + 1].starts_with("--") || arguments[at + 1] == "-h";
    if (equals != std::string::npos) {
      words.push_back(word.substr(equals + 1));
    } else if (!last) {
      words.push_back(arguments[++at]);
    } else if (is_switch(*option)) {
      words.emplace_back("true");
    } else {
      throw InputError(fmt::format("{} needs a value", flag));
    }
  }
  return words;
}

}  // namespace

std::vector<GivenOption> split_command_line(detail::Declarations& model, const std::vector<std::string>& arguments) {
  CLI::App app;
  app.allow_extras();
  const auto declared = declare(app, model);
  const std::vector<std::string> words = normalised(model, arguments);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  if (const auto extras = app.remaining(); !extras.empty()) {
    throw InputError(fmt::format("unexpected '{}'; --help lists the options", extras.front()));
  }
  std::vector<GivenOption> given;
  for (const auto& [option, parsed] : declared) {
    if (!option->list) {
      for (const std::string& word : parsed->results()) given.push_back({option, {word}});
    } else if (parsed->count() > 0) {
      given.push_back({option, parsed->results()});
    }
  }
  return given;
}

std::string help_text(detail::Declarations& model) {
  std::string text =
      fmt::format("{}{}Usage: {} [OPTIONS]\n", model.description, model.description.empty() ? "" : "\n", model.command);
  for (const auto* options : {&model.model_options, &model.engine_options}) {
    if (!options->empty()) text += options == &model.model_options ? "\nModel:\n" : "\nEngine:\n";
    for (const OptionSpec& option : *options) text += help_entry(model, option);
  }
  return text;
}

}  // namespace tw::engine
