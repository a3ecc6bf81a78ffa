// Makes `printf`, `puts` and `std::cout` in a handler act as `ctx.print`.
#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

namespace tw::engine {

/// While one lives, `stdout`, `std::cout` and `std::wcout` are unbuffered streams that hand each write to the running
/// event, and so are the `FILE` and the stream buffers that they had before. What is written outside any event goes
/// where it went before.
class StdoutCapture {
 public:
  StdoutCapture();
  StdoutCapture(const StdoutCapture&) = delete;
  StdoutCapture& operator=(const StdoutCapture&) = delete;
  ~StdoutCapture();

 private:
  struct Streams;

  std::FILE* real_stdout_;
  std::unique_ptr<Streams> streams_;
};

/// Writes wide text to the captured `stdout`, in the encoding of the C locale that is in force.
void write_captured(std::wstring_view text);

}  // namespace tw::engine
