// Care of standard output and standard error outside the simulation proper.
#pragma once

#include "engine/app/signals.hpp"

namespace tw::engine {

/// Fills any of descriptors 0 to 2 that is closed, so that no file opened later is taken for it. Writes still fail.
void reserve_standard_descriptors();

/// Empties the C and C++ libraries' buffers.
void flush_standard_streams();

/// Discards what the process prints while it lives, for the ranks that would only repeat rank 0. If the process
/// crashes or exits meanwhile, its standard error is shown after all.
class Muted {
 public:
  Muted();
  Muted(const Muted&) = delete;
  Muted& operator=(const Muted&) = delete;
  ~Muted();

 private:
  static void show_last_words();
  static void on_crash(int signal);

  int output_;
  int error_;
  int held_error_;
  SignalActions crash_actions_;
};

}  // namespace tw::engine
