#include "engine/worker/capture.hpp"

#include <array>
#include <atomic>
#include <climits>
#include <cstring>
#include <cwchar>
#include <ext/stdio_filebuf.h>
#include <new>

#include "engine/host/standard_streams.hpp"
#include "engine/worker/activation.hpp"
#include "engine/worker/stdio_hooks.hpp"

namespace tw::engine {
namespace {

/// What `stdout` was when the last capture began. Relaxed: the C library made it long before.
constinit std::atomic<std::FILE*> real_stdout{nullptr};

void deliver(std::string_view text) {
  Activation* const running = Activation::running();
  const preempt::PlatformScope platform;
  if (running != nullptr) {
    running->write_text(kStandardOutput, text);
  } else {
    std::fwrite(text.data(), 1, text.size(), real_stdout.load(std::memory_order_relaxed));
  }
}

void deliver(std::wstring_view text) {
  std::mbstate_t state{};
  for (const wchar_t letter : text) {
    std::array<char, MB_LEN_MAX> bytes{};
    const std::size_t count = std::wcrtomb(bytes.data(), letter, &state);
    // The C library too writes a question mark for a letter that the encoding lacks.
    deliver(count <= bytes.size() ? std::string_view{bytes.data(), count} : "?");
  }
}

/// Has no put area, so threads share nothing through it.
template <class Char>
class CapturingBuffer final : public std::basic_streambuf<Char> {
  using Traits = std::char_traits<Char>;

  std::streamsize xsputn(const Char* text, std::streamsize count) override {
    // Read while still in the model's mode, so that a bad pointer is the model's fault.
    for (std::streamsize at = 0; at < count; at += 4096 / sizeof(Char))
      static_cast<void>(*static_cast<const volatile Char*>(text + at));
    if (count > 0) static_cast<void>(*static_cast<const volatile Char*>(text + count - 1));
    deliver(std::basic_string_view<Char>{text, static_cast<std::size_t>(count)});
    return count;
  }
  typename Traits::int_type overflow(typename Traits::int_type letter) override {
    const Char text = Traits::to_char_type(letter);
    if (letter != Traits::eof()) deliver(std::basic_string_view<Char>{&text, 1});
    return Traits::not_eof(letter);
  }
};

// These two are never destroyed, since another thread of the caller may be in the middle of a write when a run ends.

template <class Char>
CapturingBuffer<Char>& capturing_buffer() {
  static auto* const buffer = new CapturingBuffer<Char>;
  return *buffer;
}

std::FILE* capturing_file() {
  static std::FILE* const file = [] {
    cookie_io_functions_t functions{};
    functions.write = [](void* /*cookie*/, const char* text, std::size_t count) {
      deliver(std::string_view{text, count});
      return static_cast<ssize_t>(count);
    };
    std::FILE* const opened = fopencookie(nullptr, "w", functions);
    if (opened == nullptr) throw std::bad_alloc();
    return opened;
  }();
  return file;
}

/// Captures one stream while it lives.
///
/// The model may have kept the stream's old buffer. Usually that passes each write to <cstdio>, where it is caught.
/// After `sync_with_stdio(false)` it gathers text by inline stores and writes to the descriptor, so then a capturing
/// buffer takes its place in memory.
template <class Char>
class CapturedStream {
 public:
  explicit CapturedStream(std::basic_ostream<Char>& stream) : stream_(stream) {
    stream.flush();
    real_state_ = stream.rdstate();
    real_buffer_ = stream.rdbuf(&capturing_buffer<Char>());
    auto* const unsynchronised = dynamic_cast<__gnu_cxx::stdio_filebuf<Char>*>(real_buffer_);
    if (unsynchronised == nullptr || unsynchronised->fd() != fileno(stdout)) return;
    static_assert(sizeof *unsynchronised >= sizeof(CapturingBuffer<Char>));
    unsynchronised->pubsync();
    void* const place = unsynchronised;
    std::memcpy(displaced_bytes_.data(), place, displaced_bytes_.size());
    stand_in_ = ::new (place) CapturingBuffer<Char>;
  }
  CapturedStream(const CapturedStream&) = delete;
  CapturedStream& operator=(const CapturedStream&) = delete;
  ~CapturedStream() {
    if (stand_in_ != nullptr) {
      std::destroy_at(stand_in_);
      std::memcpy(static_cast<void*>(stand_in_), displaced_bytes_.data(), displaced_bytes_.size());
    }
    stream_.rdbuf(real_buffer_);
    stream_.clear(real_state_ & ~stream_.exceptions());
  }

 private:
  std::basic_ostream<Char>& stream_;
  std::basic_streambuf<Char>* real_buffer_;
  /// Changing a stream's buffer clears its state.
  std::ios::iostate real_state_;
  CapturingBuffer<Char>* stand_in_ = nullptr;
  std::array<std::byte, sizeof(CapturingBuffer<Char>)> displaced_bytes_{};
};

}  // namespace

struct StdoutCapture::Streams {
  CapturedStream<char> narrow{*standard_streams().narrow.front()};
  CapturedStream<wchar_t> wide{*standard_streams().wide.front()};
};

StdoutCapture::StdoutCapture() : real_stdout_(stdout) {
  real_stdout.store(stdout, std::memory_order_relaxed);
  std::FILE* const capturing = capturing_file();
  streams_ = std::make_unique<Streams>();
  std::setvbuf(capturing, nullptr, _IONBF, 0);
  std::fflush(stdout);
  // With no room left in the buffer, an inline `putc_unlocked` calls the library. Its next write makes room again.
  stdout->_IO_write_end = stdout->_IO_write_ptr;
  redirect_standard_output(capturing);
  stdout = capturing;
}

StdoutCapture::~StdoutCapture() {
  redirect_standard_output(nullptr);
  stdout = real_stdout_;
}

void write_captured(std::wstring_view text) { deliver(text); }

}  // namespace tw::engine
