// The predictor's command line.
#pragma once

#include <cmath>
#include <cstdlib>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <tw/types.hpp>
#include <vector>

namespace tw::projection {

/// Words of the form NAME=VALUE. Each is taken once; every call throws InputError.
class Inputs {
 public:
  explicit Inputs(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) throw InputError("'" + word + "' is not NAME=VALUE");
      left_[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }

  /// For a model's own program, whose command line is the model's.
  static Inputs from_environment() {
    const char* const words = std::getenv("TW_PREDICT");
    std::istringstream text{words != nullptr ? words : ""};
    return Inputs{{std::istream_iterator<std::string>{text}, {}}};
  }

  double number(const std::string& name, double otherwise, double least = 0) {
    const auto given = left_.extract(name);
    if (!given) return otherwise;
    const char* const text = given.mapped().c_str();
    char* end = nullptr;
    const double value = std::strtod(text, &end);
    if (end == text || *end != 0 || !(value >= least && value <= kMost)) refuse(name, given.mapped());
    return value;
  }
  int count(const std::string& name, int otherwise, int least = 1) {
    return static_cast<int>(number(name, otherwise, least));
  }
  std::int64_t duration_ns(const std::string& name_us, double otherwise_us) {
    return std::llround(1e3 * number(name_us, otherwise_us));
  }
  /// By default the first.
  template <class T>
  T choice(const std::string& name, std::initializer_list<std::pair<const char*, T>> choices) {
    const auto given = left_.extract(name);
    for (const auto& [word, value] : choices) {
      if (!given || given.mapped() == word) return value;
    }
    refuse(name, given.mapped());
  }

  void check_all_taken() const {
    if (!left_.empty()) throw InputError("there is no input named " + left_.begin()->first);
  }

 private:
  static constexpr double kMost = 1e9;

  [[noreturn]] static void refuse(const std::string& name, const std::string& value) {
    throw InputError(name + " cannot be '" + value + "'");
  }

  std::map<std::string, std::string> left_;
};

}  // namespace tw::projection
