// Writes output on a thread of its own, so that a slow disk or a full pipe never holds up GVT.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/job/output_sink.hpp"

namespace tw::engine {

/// Queues the calls for another sink. `write` never waits: the engine bounds the queue by holding workers back while
/// `backlog_bytes` is high. Once a write has failed, the rest is dropped, and later calls throw that failure.
class BackgroundSink final : public OutputSink {
 public:
  /// Throws std::system_error.
  explicit BackgroundSink(OutputSink& target);
  BackgroundSink(const BackgroundSink&) = delete;
  BackgroundSink& operator=(const BackgroundSink&) = delete;
  /// Waits until the target has been given all.
  ~BackgroundSink() override;

  void write(std::uint32_t stream, std::string_view text) override;
  void flush() override;
  /// Relaxed: it only guides the throttle.
  [[nodiscard]] std::size_t backlog_bytes() const override { return backlog_bytes_.load(std::memory_order_relaxed); }
  void progress(const ProgressReport& report) override;
  void warn(std::string_view message) override;
  std::vector<TableMark> mark_tables() override;
  void continue_tables(const std::vector<TableMark>& marks) override;

 private:
  struct Piece {
    std::uint32_t stream;
    std::size_t bytes;
  };
  struct Queue {
    std::string text;
    std::vector<Piece> pieces;
    std::vector<std::string> warnings;
    /// Only the latest is of interest.
    std::optional<ProgressReport> report;
  };

  void serve();
  void pass_on(const Queue& queue);
  /// These two need the mutex.
  void wake_writer();
  void throw_if_failed() const;
  /// Returns once the writer has nothing left, so that the caller may use the target itself.
  void drain();

  OutputSink& target_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Queue queue_;
  bool work_offered_ = false;
  bool writing_ = false;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::atomic<std::size_t> backlog_bytes_{0};
  std::thread writer_;
};

}  // namespace tw::engine
