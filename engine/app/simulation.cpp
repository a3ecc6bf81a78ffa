#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <tw/run_result.hpp>
#include <tw/simulation.hpp>

#include "engine/app/declarations.hpp"
#include "engine/app/library_run.hpp"
#include "engine/app/mapped_inputs.hpp"
#include "engine/app/run.hpp"

namespace tw {
namespace {

std::optional<double> given_number(detail::Declarations& model, std::string_view flag) {
  const detail::OptionSpec* option = model.find(flag);
  if (option == nullptr || !option->given) return std::nullopt;
  return static_cast<double>(option->get().front().number);
}

}  // namespace

Simulation::Simulation(std::string name, std::string description)
    : declarations_(std::make_unique<detail::Declarations>()) {
  declarations_->name = std::move(name);
  declarations_->description = std::move(description);
}

Simulation::~Simulation() = default;

detail::OptionSpec& Simulation::add_option(detail::OptionSpec spec) {
  detail::Declarations& model = *declarations_;
  const std::string_view flag = spec.flag;
  if (!flag.starts_with("--") || !detail::is_usable_name(flag.substr(2))) {
    model.note_mistake(fmt::format("the option '{}' must be -- and then letters, digits, '_', '-' or '.'", flag));
  } else if (flag.starts_with("--tw-")) {
    model.note_mistake(fmt::format("the option {} begins with --tw-, which is kept for the engine", flag));
  } else if (!model.engine_options.empty()) {
    model.note_mistake(fmt::format("the option {} must be declared before run is called", flag));
  } else if (model.find(flag) != nullptr) {
    model.note_mistake(fmt::format("the option {} is declared twice", flag));
  }
  return model.model_options.emplace_back(std::move(spec));
}

bool Simulation::given(std::string_view flag) const {
  const detail::OptionSpec* option = declarations_->find(flag);
  if (option == nullptr) throw std::invalid_argument(fmt::format("given(\"{}\"): there is no such option", flag));
  return option->given;
}

void Simulation::default_end_time(Time time) {
  if (!(time >= 0)) declarations_->note_mistake(fmt::format("the default end time must be at least 0, not {}", time));
  declarations_->default_end_time = time;
}

Time Simulation::end_time() const {
  return given_number(*declarations_, "--tw-end-time").value_or(declarations_->default_end_time);
}

Time Simulation::warmup() const { return given_number(*declarations_, "--tw-warmup").value_or(0); }

void Simulation::warn(std::string message) { declarations_->warnings.push_back(std::move(message)); }

void Simulation::input(std::filesystem::path file) { declarations_->inputs.push_back(std::move(file)); }

std::string_view Simulation::map_input(const std::filesystem::path& file) {
  if (declarations_->mapped_inputs == nullptr) throw std::logic_error("map_input is for the build function");
  const std::string_view bytes = declarations_->mapped_inputs->map(file);
  input(file);
  return bytes;
}

std::uint32_t Simulation::add_table(std::string name, std::vector<std::string> headers, std::size_t columns) {
  declarations_->check_name("table", name, declarations_->table_names);
  if (headers.size() != columns) {
    declarations_->note_mistake(
        fmt::format("the table '{}' needs as many headers as columns: {}, not {}", name, columns, headers.size()));
  }
  declarations_->tables.push_back({std::move(name), std::move(headers)});
  return static_cast<std::uint32_t>(declarations_->tables.size() - 1);
}

int Simulation::run(int argc, const char* const* argv, const std::function<void(Model&)>& build) {
  declarations_->command = argc > 0 ? std::filesystem::path{argv[0]}.filename().string() : declarations_->name;
  return engine::run_program(*declarations_, {argv + std::min(argc, 1), argv + argc}, build);
}

RunResult Simulation::run(const RunSettings& settings, const std::function<void(Model&)>& build) {
  return engine::run_as_library(*declarations_, settings, build);
}

}  // namespace tw
