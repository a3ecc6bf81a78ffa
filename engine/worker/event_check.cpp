#include "engine/worker/event_check.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/lp/type_names.hpp"
#include "engine/queue/payload.hpp"
#include "engine/rollback/history.hpp"
#include "engine/shared/shared_data.hpp"
#include "engine/worker/activation.hpp"
#include "preempt/arch/instructions.hpp"

namespace tw::engine {
namespace {

/// In the order in which a difference is best explained.
enum Aspect : std::uint8_t { kRoutes, kDelays, kContents, kEffects, kText, kStop, kDraws, kState, kAspects };
constexpr std::array<const char*, kAspects> kDifferences{"sent other events, or to other LPs",
                                                         "sent an event with another delay",
                                                         "sent an event with other contents",
                                                         "counted or observed something else",
                                                         "wrote other text",
                                                         "decided otherwise about stopping",
                                                         "drew another amount of random numbers",
                                                         "left the LP in another state"};

/// Replays that must agree before a difference in raw state is put down to bytes that were never initialised.
constexpr int kConfirmingRuns = 16;
constexpr std::size_t kScrubbedBytes = std::size_t{32} << 10;

/// All that one run of an event did, as hashes: nothing here needs freeing when the event fails.
struct RunDigest {
  std::array<std::uint64_t, kAspects> aspects{};
  /// Of where the state lies. Raw state holds pointers, so it can be compared only where this is equal.
  std::uint64_t addresses = 0;
};

void mix(std::uint64_t& hash, std::span<const std::byte> bytes) {
  const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  hash = hash * 0x9e3779b97f4a7c15U + std::hash<std::string_view>{}(text);
}

template <class... Values>
void mix_values(std::uint64_t& hash, const Values&... values) {
  (mix(hash, std::as_bytes(std::span{&values, 1})), ...);
}

void mix_contents(std::uint64_t& hash, const Event& sent) {
  const std::span<const std::byte> payload = payload_of(sent);
  const auto clear_padding = event_types()[sent.type].clear_padding;
  if (clear_padding == nullptr || payload.empty()) return mix(hash, payload);
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> copy(payload.size() / sizeof(Line) + 1);
  std::memcpy(copy.data(), payload.data(), payload.size());
  clear_padding(copy.data());
  mix(hash, std::as_bytes(std::span{copy}));
}

/// Padding that a handler copies from its stack must be the same in every run.
[[gnu::noinline]] void scrub_stack() {
  std::array<std::byte, kScrubbedBytes> stack{};
  asm volatile("" : : "r"(stack.data()) : "memory");
}

class EventCheck {
 public:
  EventCheck(Activation& activation, void* object)
      : activation_(activation),
        object_(object),
        lp_(activation.lps().record(activation.self())),
        type_(activation.lps().population().types()[lp_.type]),
        handler_(
            std::ranges::find(type_.handlers, activation.event().type, &detail::LpType::Handler::event_type)->call),
        memory_(activation.memory()) {}

  void run() {
    if (!memory_.save()) activation_.out_of_memory(memory_.state_bytes());
    RunDigest before = run_once();
    if (SharedData* shared = SharedData::current()) shared->look(found_);
    // The rollback would leave a dangling pointer for the second run to follow.
    if (found_.may_dangle) fail_for_shared_data({});
    activation_.set_replaying(true);
    // The first run may differ in bytes that mean nothing: it finds other leavings in fresh memory, and on the stack
    // where it is the first to initialise a static or to grow one of the engine's buffers.
    int raw_differences = 0;
    for (int runs_left = 1; runs_left > 0; --runs_left) {
      activation_.discard();
      memory_.restore_newest();
      const RunDigest after = run_once();
      const auto aspect = std::ranges::mismatch(before.aspects, after.aspects).in1 - before.aspects.begin();
      if (aspect < kState || (aspect == kState && type_.save != nullptr)) fail_for(aspect);
      if (aspect == kState && before.addresses == after.addresses) {
        if (++raw_differences == 1) runs_left += kConfirmingRuns;
        if (raw_differences == 3) fail_for(aspect);
      }
      before = after;
    }
    activation_.set_replaying(false);
    if (!found_.empty()) fail_for_shared_data({});
    memory_.drop_newest();
  }

 private:
  [[gnu::noinline]] RunDigest run_once() {
    scrub_stack();
    call_handler();
    RunDigest digest;
    note_staged(digest);
    note_state(digest);
    return digest;
  }

  /// The handler pushes the registers that it must preserve, so they too are the same in every run.
  [[gnu::noinline]] void call_handler() {
    preempt::arch::clear_callee_saved_registers();
    activation_.call(lp_, [&] { handler_(object_, Activation::context(), activation_.event()); });
  }

  void note_staged(RunDigest& digest) const {
    for (const Event& sent : activation_.sends()) {
      mix_values(digest.aspects[kRoutes], sent.destination, sent.type, sent.key.serial_and_kind);
      mix_values(digest.aspects[kDelays], sent.key.time, sent.key.depth);
      if (sent.key.kind() == Kind::event) mix_contents(digest.aspects[kContents], sent);
    }
    mix(digest.aspects[kEffects], std::as_bytes(activation_.effects()));
    mix(digest.aspects[kText], activation_.text());
    digest.aspects[kStop] = activation_.stopping() ? 1 : 0;
    mix_values(digest.aspects[kDraws], lp_.random());
  }

  void note_state(RunDigest& digest) {
    if (type_.save != nullptr) {
      detail::ByteSink sink;
      activation_.call(lp_, [&] { type_.save(object_, sink); });
      return mix(digest.aspects[kState], sink.bytes());
    }
    memory_.for_each_part([&](ByteRange part) {
      mix(digest.aspects[kState], part);
      mix_values(digest.addresses, part.data());
    });
  }

  [[noreturn]] void fail_for(std::ptrdiff_t aspect) {
    activation_.set_replaying(false);
    if (!found_.empty()) fail_for_shared_data(kDifferences.at(static_cast<std::size_t>(aspect)));
    std::array<char, 300> text{};
    fmt::format_to_n(text.data(), text.size() - 1,
                     "rolled back and run again, it {}. Does it write a global or shared data, read the clock, or use "
                     "rand() instead of ctx.random()?",
                     kDifferences.at(static_cast<std::size_t>(aspect)));
    preempt::fail(text.data());
  }

  [[noreturn]] void fail_for_shared_data(std::string_view difference) const {
    preempt::Cause text;
    if (!found_.changed.text().empty()) text << "it changed shared data: " << found_.changed.text() << ". ";
    if (!found_.thread_locals.text().empty()) {
      text << "thread_local data points into the memory of an LP: " << found_.thread_locals.text() << ". ";
    }
    if (!difference.empty()) text << "When rolled back and run again, it " << difference << ". ";
    preempt::fail((text << SharedData::kNamed).text());
  }

  Activation& activation_;
  void* object_;
  const LpRecord& lp_;
  const detail::LpType& type_;
  detail::HandlerFunction handler_;
  LpMemory& memory_;
  SharedData::Findings found_;
};

}  // namespace

void check_event(void* object, Context& /*ctx*/, const Event& /*event*/) {
  preempt::set_application(false);
  EventCheck{Activation::current(), object}.run();
}

}  // namespace tw::engine
