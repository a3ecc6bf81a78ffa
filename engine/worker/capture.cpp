#include "engine/worker/capture.hpp"

#include <iostream>
#include <new>

#include "engine/worker/activation.hpp"
#include "engine/worker/printf_hooks.hpp"

namespace tw::engine {
namespace {

void deliver(std::FILE* otherwise, std::string_view text) {
  Activation* const running = Activation::running();
  const preempt::PlatformScope platform;
  if (running != nullptr) {
    running->write_text(kStandardOutput, text);
  } else {
    std::fwrite(text.data(), 1, text.size(), otherwise);
  }
}

/// Has no put area, so threads share nothing through it.
class CapturingBuffer final : public std::streambuf {
 public:
  explicit CapturingBuffer(std::FILE* otherwise) : otherwise_(otherwise) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    // Read while still in the model's mode, so that a bad pointer is the model's fault.
    for (std::streamsize at = 0; at < count; at += 4096)
      static_cast<void>(*static_cast<const volatile char*>(text + at));
    if (count > 0) static_cast<void>(*static_cast<const volatile char*>(text + count - 1));
    deliver(otherwise_, {text, static_cast<std::size_t>(count)});
    return count;
  }
  int_type overflow(int_type letter) override {
    const char text = traits_type::to_char_type(letter);
    if (letter != traits_type::eof()) deliver(otherwise_, {&text, 1});
    return traits_type::not_eof(letter);
  }

  std::FILE* otherwise_;
};

}  // namespace

StdoutCapture::StdoutCapture() : real_stdout_(stdout), buffer_(std::make_unique<CapturingBuffer>(stdout)) {
  cookie_io_functions_t functions{};
  functions.write = [](void* otherwise, const char* text, std::size_t count) {
    deliver(static_cast<std::FILE*>(otherwise), {text, count});
    return static_cast<ssize_t>(count);
  };
  std::FILE* const capturing = fopencookie(real_stdout_, "w", functions);
  if (capturing == nullptr) throw std::bad_alloc();
  std::setvbuf(capturing, nullptr, _IONBF, 0);
  std::cout.flush();
  std::fflush(stdout);
  lock_printf_on(capturing);
  stdout = capturing;
  real_state_ = std::cout.rdstate();
  real_buffer_ = std::cout.rdbuf(buffer_.get());
}

StdoutCapture::~StdoutCapture() {
  std::cout.rdbuf(real_buffer_);
  std::cout.clear(real_state_ & ~std::cout.exceptions());
  lock_printf_on(nullptr);
  std::fclose(std::exchange(stdout, real_stdout_));
}

}  // namespace tw::engine
