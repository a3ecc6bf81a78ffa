#include "engine/app/standard_streams.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "engine/output/output_file.hpp"

namespace tw::engine {
namespace {

/// For the signal and exit handlers.
std::atomic<Muted*> current{nullptr};

}  // namespace

void reserve_standard_descriptors() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

void flush_standard_streams() {
  std::cout.flush();
  std::clog.flush();
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::fflush(stderr));
}

Muted::Muted()
    : output_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      error_(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)),
      held_error_(::memfd_create("standard error", MFD_CLOEXEC)) {
  flush_standard_streams();
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  ::dup2(nowhere, STDOUT_FILENO);
  ::close(nowhere);
  ::dup2(held_error_, STDERR_FILENO);

  current = this;
  [[maybe_unused]] static const int registered = std::atexit(show_last_words);
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) crash_actions_.set(signal, on_crash);
}

Muted::~Muted() {
  flush_standard_streams();
  crash_actions_.restore();
  current = nullptr;
  ::dup2(output_, STDOUT_FILENO);
  ::dup2(error_, STDERR_FILENO);
  for (const int descriptor : {output_, error_, held_error_}) ::close(descriptor);
}

void Muted::show_last_words() {
  const Muted* muted = current.exchange(nullptr);
  if (muted == nullptr) return;
  muted->crash_actions_.restore();
  ::dup2(muted->error_, STDERR_FILENO);
  ::lseek(muted->held_error_, 0, SEEK_SET);
  std::array<char, 1024> block{};
  for (ssize_t size = 0; (size = ::read(muted->held_error_, block.data(), block.size())) > 0;) {
    write_fully(STDERR_FILENO, {block.data(), static_cast<std::size_t>(size)});
  }
}

void Muted::on_crash(int signal) {
  show_last_words();
  static_cast<void>(std::raise(signal));
}

}  // namespace tw::engine
