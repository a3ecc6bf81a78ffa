// Makes `printf`, `puts` and `std::cout` in a handler act as `ctx.print`.
#pragma once

#include <cstdio>
#include <ios>
#include <memory>
#include <streambuf>

namespace tw::engine {

/// While one lives, `stdout` and `std::cout` are unbuffered streams that hand each write to the running event.
/// What is written outside any event goes where it went before.
class StdoutCapture {
 public:
  StdoutCapture();
  StdoutCapture(const StdoutCapture&) = delete;
  StdoutCapture& operator=(const StdoutCapture&) = delete;
  ~StdoutCapture();

 private:
  std::FILE* real_stdout_;
  std::unique_ptr<std::streambuf> buffer_;
  std::streambuf* real_buffer_;
  /// Changing a stream's buffer clears its state.
  std::ios::iostate real_state_;
};

}  // namespace tw::engine
