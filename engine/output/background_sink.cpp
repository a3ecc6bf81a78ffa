#include "engine/output/background_sink.hpp"

#include <pthread.h>

#include <utility>

#include "comm/signal_shield.hpp"

namespace tw::engine {
namespace {

/// Less text waits for the next progress report, since waking the writer costs more than copying it.
constexpr std::size_t kWorthWakingBytes = std::size_t{64} << 10;

}  // namespace

BackgroundSink::BackgroundSink(OutputSink& target) : target_(target) {
  const comm::SignalShield shield;
  writer_ = std::thread{[this] { serve(); }};
  pthread_setname_np(writer_.native_handle(), "tw-writer");
}

BackgroundSink::~BackgroundSink() {
  {
    const std::scoped_lock held{mutex_};
    closing_ = true;
    wake_writer();
  }
  writer_.join();
}

void BackgroundSink::write(std::uint32_t stream, std::string_view text) {
  const std::scoped_lock held{mutex_};
  throw_if_failed();
  queue_.text += text;
  queue_.pieces.push_back({stream, text.size()});
  backlog_bytes_.fetch_add(text.size() + sizeof(Piece), std::memory_order_relaxed);
  if (queue_.text.size() + queue_.pieces.size() * sizeof(Piece) >= kWorthWakingBytes) wake_writer();
}

void BackgroundSink::progress(const ProgressReport& report) {
  const std::scoped_lock held{mutex_};
  throw_if_failed();
  queue_.report = report;
  wake_writer();
}

void BackgroundSink::warn(std::string_view message) {
  const std::scoped_lock held{mutex_};
  queue_.warnings.emplace_back(message);
  wake_writer();
}

void BackgroundSink::flush() {
  drain();
  target_.flush();
}

std::vector<TableMark> BackgroundSink::mark_tables() {
  drain();
  return target_.mark_tables();
}

void BackgroundSink::continue_tables(const std::vector<TableMark>& marks) {
  drain();
  target_.continue_tables(marks);
}

void BackgroundSink::drain() {
  std::unique_lock held{mutex_};
  wake_writer();
  changed_.wait(held, [&] { return !work_offered_ && !writing_; });
  throw_if_failed();
}

void BackgroundSink::wake_writer() {
  if (!std::exchange(work_offered_, true)) changed_.notify_all();
}

void BackgroundSink::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

void BackgroundSink::serve() {
  std::unique_lock held{mutex_};
  for (bool last = false; !last;) {
    changed_.wait(held, [&] { return work_offered_; });
    const Queue queue = std::exchange(queue_, {});
    work_offered_ = false;
    writing_ = true;
    last = closing_;
    std::exception_ptr failure = failure_;
    held.unlock();
    try {
      for (const std::string& warning : queue.warnings) target_.warn(warning);
      if (!failure) pass_on(queue);
    } catch (...) {
      failure = std::current_exception();
    }
    held.lock();
    backlog_bytes_.fetch_sub(queue.text.size() + queue.pieces.size() * sizeof(Piece), std::memory_order_relaxed);
    failure_ = failure;
    writing_ = false;
    changed_.notify_all();
  }
}

void BackgroundSink::pass_on(const Queue& queue) {
  std::string_view text = queue.text;
  for (const Piece& piece : queue.pieces) {
    target_.write(piece.stream, text.substr(0, piece.bytes));
    text.remove_prefix(piece.bytes);
  }
  if (queue.report) target_.progress(*queue.report);
}

}  // namespace tw::engine
