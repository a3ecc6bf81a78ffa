#include "engine/run/process_hooks.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "engine/host/standard_streams.hpp"
#include "engine/job/exit_status.hpp"
#include "engine/lp/class_versions.hpp"
#include "engine/output/output_file.hpp"
#include "preempt/cause.hpp"

namespace tw::engine {
namespace {

/// Read by the crash and exit handlers.
std::atomic<MutedStreams*> current_muting{nullptr};

/// It has no destructor, so it is still there while the statics are destroyed.
constinit preempt::Cause message_after_run;

void end_after_run(int /*signal*/) {
  static_cast<void>(::fflush_unlocked(stdout));
  write_fully(STDERR_FILENO, message_after_run.text());
  ::_exit(kStatusModelFault);
}

}  // namespace

void SignalActions::set(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  install(signal, action);
}

void SignalActions::set(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  install(signal, action);
}

void SignalActions::install(int signal, struct sigaction action) {
  action.sa_flags |= SA_RESTART | SA_ONSTACK;
  // A tick must not park the thread's fiber while one of these handlers is on it.
  sigfillset(&action.sa_mask);
  before_.push_back({signal, {}});
  ::sigaction(signal, &action, &before_.back().second);
}

void SignalActions::restore() const {
  for (const auto& [signal, action] : before_) ::sigaction(signal, &action, nullptr);
}

bool SignalActions::is_ignored(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

RunHooks::RunHooks() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (::fcntl(descriptor, F_GETFD) < 0) filled_descriptors_.push_back(::open("/dev/null", O_RDONLY));
  }
  flush_standard_streams();
}

RunHooks::~RunHooks() {
  for (const int descriptor : filled_descriptors_) ::close(descriptor);
}

void RunHooks::ignore_write_signals() {
  actions_.set(SIGPIPE, SIG_IGN);
  actions_.set(SIGXFSZ, SIG_IGN);
}

HandlerHooks::HandlerHooks(int workers) : shared_streams_(workers) { register_default_versions(); }

void report_crash_after_run(std::string_view message) {
  message_after_run.clear() << message << "\n";
  [[maybe_unused]] static const SignalActions* const actions = [] {
    // Destroying a tree that has a cycle overflows the stack.
    static std::array<std::byte, 64 << 10> signal_stack;
    const stack_t stack{.ss_sp = signal_stack.data(), .ss_flags = 0, .ss_size = signal_stack.size()};
    ::sigaltstack(&stack, nullptr);
    auto* const lasting = new SignalActions;
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) lasting->set(signal, end_after_run);
    static_cast<void>(std::atexit([] {
      constexpr unsigned kSecondsToExit = 10;
      static_cast<void>(std::signal(SIGALRM, end_after_run));
      ::alarm(kSecondsToExit);
    }));
    return lasting;
  }();
}

void flush_standard_streams() {
  const auto& [out, errors, log] = standard_streams().narrow;
  const auto& [wide_out, wide_errors, wide_log] = standard_streams().wide;
  out->flush();
  log->flush();
  wide_out->flush();
  wide_log->flush();
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::fflush(stderr));
}

MutedStreams::MutedStreams()
    : output_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      error_(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)),
      held_error_(::memfd_create("standard error", MFD_CLOEXEC)) {
  flush_standard_streams();
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  ::dup2(nowhere, STDOUT_FILENO);
  ::close(nowhere);
  ::dup2(held_error_, STDERR_FILENO);

  current_muting = this;
  [[maybe_unused]] static const int registered = std::atexit(show_held_errors);
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) crash_actions_.set(signal, on_crash);
}

MutedStreams::~MutedStreams() {
  flush_standard_streams();
  crash_actions_.restore();
  current_muting = nullptr;
  ::dup2(output_, STDOUT_FILENO);
  ::dup2(error_, STDERR_FILENO);
  for (const int descriptor : {output_, error_, held_error_}) ::close(descriptor);
}

void MutedStreams::show_held_errors() {
  const MutedStreams* muted = current_muting.exchange(nullptr);
  if (muted == nullptr) return;
  muted->crash_actions_.restore();
  ::dup2(muted->error_, STDERR_FILENO);
  ::lseek(muted->held_error_, 0, SEEK_SET);
  std::array<char, 1024> block{};
  for (ssize_t size = 0; (size = ::read(muted->held_error_, block.data(), block.size())) > 0;) {
    write_fully(STDERR_FILENO, {block.data(), static_cast<std::size_t>(size)});
  }
}

void MutedStreams::on_crash(int signal) {
  show_held_errors();
  static_cast<void>(std::raise(signal));
}

}  // namespace tw::engine
