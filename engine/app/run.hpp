// One run of a model, from its options to its results: for a program, or for a caller of the library.
#pragma once

#include <any>
#include <functional>
#include <string>
#include <vector>

#include "engine/app/declarations.hpp"
#include "engine/job/collective.hpp"

namespace tw::engine {

class EngineOptions;

/// The defaults are a program's.
struct Request {
  /// Throws InputError.
  std::function<void(EngineOptions&)> set_options;
  /// As in RunSettings.
  std::any communicator = {};
  bool watch_shared_data = true;
  /// Where this is not null, the run is a library's: it puts here what a program would print, and leaves the user's
  /// signals to the caller.
  RunResult* values = nullptr;
};

/// The hooks of a run are the whole process's, so a run needs this first.
class RunClaim {
 public:
  RunClaim();
  RunClaim(const RunClaim&) = delete;
  RunClaim& operator=(const RunClaim&) = delete;
  ~RunClaim();

  /// None unless another run is under way.
  [[nodiscard]] Error refusal() const;

 private:
  bool granted_;
};

/// Both return the same on every rank, and only once rank 0 has written everything.
Error run_model(detail::Declarations& model, const Request& request, const std::function<void(Model&)>& build);
int run_program(detail::Declarations& model, const std::vector<std::string>& arguments,
                const std::function<void(Model&)>& build);

}  // namespace tw::engine
