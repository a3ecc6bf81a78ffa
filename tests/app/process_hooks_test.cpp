// A run leaves what the whole process shares as its caller had it, however the run ends.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <map>
#include <sstream>
#include <tw/tw.hpp>

namespace {

struct Step {};

class Printer {
 public:
  using Events = tw::Events<Step>;

  Printer(tw::Context& ctx, bool crashes) : crashes_(crashes) { ctx.schedule(1, Step{}); }
  void on(tw::Context& /*ctx*/, const Step& /*step*/) const {
    std::cout << "from a handler\n";
    if (crashes_) __builtin_trap();
  }

 private:
  bool crashes_;
};

int run(std::vector<const char*> arguments, bool crashes = false) {
  arguments.insert(arguments.begin(), {"printer", "--quiet", "--interrupts", "signal"});
  tw::Simulation sim{"printer", "Prints from a handler"};
  sim.default_end_time(10);
  return sim.run(static_cast<int>(arguments.size()), arguments.data(),
                 [&](tw::Model& model) { model.add<Printer>(2, crashes); });
}

/// Each setting by name, so that a failure says which one changed.
std::map<std::string, std::uintptr_t> process_state() {
  const auto address = [](auto* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  std::map<std::string, std::uintptr_t> state;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    state[fmt::format("handler of signal {}", signal)] = address(action.sa_handler);
    state[fmt::format("flags of signal {}", signal)] = action.sa_flags & (SA_SIGINFO | SA_RESTART | SA_ONSTACK);
    state[fmt::format("blocking of signal {}", signal)] = sigismember(&blocked, signal);
  }
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat file {};
    state[fmt::format("descriptor {}", descriptor)] = fstat(descriptor, &file) == 0 ? file.st_ino : 0;
  }
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  state["signal stack"] = address(stack.ss_sp);
  state["terminate handler"] = address(std::get_terminate());
  state["stdout"] = address(stdout);
  state["buffer of cout"] = address(std::cout.rdbuf());
  state["state of cout"] = std::cout.rdstate();
  state["timer slack"] = prctl(PR_GET_TIMERSLACK);
  return state;
}

void expect_unchanged(const std::map<std::string, std::uintptr_t>& before) {
  for (const auto& [name, value] : process_state()) EXPECT_EQ(value, before.at(name)) << name;
}

/// A caller with handlers and a stream buffer of its own, and no standard input.
class ProcessHooks : public testing::Test {
 protected:
  void SetUp() override {
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ, SIGURG, SIGSEGV, SIGILL, SIGABRT}) {
      handlers_[signal] = std::signal(signal, [](int /*signal*/) { std::_Exit(99); });
    }
    terminate_ = std::set_terminate([] { std::_Exit(98); });
    buffer_ = std::cout.rdbuf(&own_buffer_);
    std::cout.setstate(std::ios::eofbit);
    input_ = dup(STDIN_FILENO);
    close(STDIN_FILENO);
  }
  void TearDown() override {
    dup2(input_, STDIN_FILENO);
    close(input_);
    std::cout.rdbuf(buffer_);
    std::set_terminate(terminate_);
    for (const auto& [signal, handler] : handlers_) static_cast<void>(std::signal(signal, handler));
  }

 private:
  std::map<int, void (*)(int)> handlers_;
  std::terminate_handler terminate_ = nullptr;
  std::stringbuf own_buffer_;
  std::streambuf* buffer_ = nullptr;
  int input_ = -1;
};

TEST_F(ProcessHooks, AreRemovedAfterEachRun) {
  const auto before = process_state();
  EXPECT_EQ(run({"--threads", "2"}), 0);
  expect_unchanged(before);
  EXPECT_EQ(run({"--sync", "sequential"}), 0);
  expect_unchanged(before);
}

TEST_F(ProcessHooks, AreRemovedAfterEachRunAsALibrary) {
  const auto before = process_state();
  tw::Simulation sim{"printer", "Prints from a handler"};
  for (const bool watched : {false, true}) {
    for (const bool crashes : {false, true}) {
      const tw::RunResult result = sim.run({.threads = 2, .watch_shared_data = watched},
                                           [&](tw::Model& model) { model.add<Printer>(2, crashes); });
      EXPECT_EQ(result.status, crashes ? 1 : 0);
      expect_unchanged(before);
    }
  }
}

TEST_F(ProcessHooks, AreRemovedAfterAFailureAndInstalledAgain) {
  const auto before = process_state();
  EXPECT_EQ(run({"--threads", "many"}), 2);
  expect_unchanged(before);
  for (int again = 0; again < 2; ++again) {
    EXPECT_EQ(run({"--threads", "2"}, true), 1) << "the engine's handler contains the fault";
    expect_unchanged(before);
  }
}

}  // namespace
