#include "engine/worker/iostream_hooks.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "engine/host/standard_streams.hpp"
#include "engine/worker/activation.hpp"
#include "preempt/hooks.hpp"

namespace tw::engine {
namespace {

/// The streams that have been put on the buffer of `std::cout`. It needs no constructor and no destructor, since
/// streams come and go before and after `main`.
class StreamList {
 public:
  void add(std::ios* stream) {
    const std::scoped_lock held{mutex_};
    if (streams_ == nullptr) streams_ = new std::vector<std::ios*>;
    streams_->push_back(stream);
    size_.store(streams_->size(), std::memory_order_relaxed);
  }
  void remove(const std::ios_base* stream) {
    // Relaxed: whoever handed this thread a stream also ordered it after the stream's `add`.
    if (size_.load(std::memory_order_relaxed) == 0) return;
    const std::scoped_lock held{mutex_};
    std::erase(*streams_, stream);
    size_.store(streams_->size(), std::memory_order_relaxed);
  }
  std::vector<std::ios*> copy() {
    const std::scoped_lock held{mutex_};
    return streams_ != nullptr ? *streams_ : std::vector<std::ios*>{};
  }

 private:
  std::mutex mutex_;
  std::vector<std::ios*>* streams_ = nullptr;
  std::atomic<std::size_t> size_{0};
};

constinit StreamList on_standard_output;

/// It is set before the model's globals are built, and is null while the library builds its own streams.
constinit const std::ios* standard_output = nullptr;
[[gnu::constructor(101)]] void find_standard_output() { standard_output = standard_streams().narrow.front(); }

void note_buffer(std::ios* stream, const std::streambuf* buffer) {
  if (preempt::in_application() || standard_output == nullptr || stream == standard_output) return;
  on_standard_output.remove(stream);
  if (buffer != nullptr && buffer == standard_output->rdbuf()) on_standard_output.add(stream);
}

/// Every write to a stream begins by building a sentry, even if the stream has failed.
template <preempt::SymbolName kName, class Char>
void begin_write(void* sentry, std::basic_ostream<Char>& stream) {
  const auto next = reinterpret_cast<void (*)(void*, std::basic_ostream<Char>&)>(preempt::next_definition<kName>());
  Activation* const running = Activation::running();
  const SharedStreams* const shared = SharedStreams::current();
  const auto use = running != nullptr && shared != nullptr ? shared->use_of(stream) : SharedStreams::Use::none;
  if (use == SharedStreams::Use::none) return next(sentry, stream);
  running->note_stream_write(use);
  if (use == SharedStreams::Use::output) return next(sentry, stream);
  // The sentry of `std::cerr` flushes `std::cout`, which is no write of the model's.
  const preempt::PlatformScope platform;
  next(sentry, stream);
}

}  // namespace

std::vector<std::ios*> streams_on_standard_output() { return on_standard_output.copy(); }

// Named by labels, since members of the library's templates cannot be defined again.
void narrow_sentry(void* sentry, std::ostream& stream) asm("_ZNSo6sentryC1ERSo");
void wide_sentry(void* sentry, std::wostream& stream) asm("_ZNSt13basic_ostreamIwSt11char_traitsIwEE6sentryC1ERS2_");
void ios_init(std::ios* stream,
              std::streambuf* buffer) asm("_ZNSt9basic_iosIcSt11char_traitsIcEE4initEPSt15basic_streambufIcS1_E");
std::streambuf* ios_rdbuf(std::ios* stream, std::streambuf* buffer) asm(
    "_ZNSt9basic_iosIcSt11char_traitsIcEE5rdbufEPSt15basic_streambufIcS1_E");
void ios_destructor(std::ios_base* stream) asm("_ZNSt8ios_baseD2Ev");

void narrow_sentry(void* sentry, std::ostream& stream) { begin_write<"_ZNSo6sentryC1ERSo">(sentry, stream); }

void wide_sentry(void* sentry, std::wostream& stream) {
  begin_write<"_ZNSt13basic_ostreamIwSt11char_traitsIwEE6sentryC1ERS2_">(sentry, stream);
}

void ios_init(std::ios* stream, std::streambuf* buffer) {
  void* const next = preempt::next_definition<"_ZNSt9basic_iosIcSt11char_traitsIcEE4initEPSt15basic_streambufIcS1_E">();
  reinterpret_cast<decltype(&ios_init)>(next)(stream, buffer);
  note_buffer(stream, buffer);
}

std::streambuf* ios_rdbuf(std::ios* stream, std::streambuf* buffer) {
  void* const next =
      preempt::next_definition<"_ZNSt9basic_iosIcSt11char_traitsIcEE5rdbufEPSt15basic_streambufIcS1_E">();
  note_buffer(stream, buffer);
  return reinterpret_cast<decltype(&ios_rdbuf)>(next)(stream, buffer);
}

void ios_destructor(std::ios_base* stream) {
  if (!preempt::in_application()) on_standard_output.remove(stream);
  reinterpret_cast<decltype(&ios_destructor)>(preempt::next_definition<"_ZNSt8ios_baseD2Ev">())(stream);
}

}  // namespace tw::engine
