// On rank 0: puts the committed text of all ranks in event order, and gives it to the sink.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "engine/job/output_sink.hpp"
#include "engine/output/output_merger.hpp"

namespace tw::engine {

/// A write that fails is remembered, not thrown, so that the ranks can still agree to end.
class OrderedWriter {
 public:
  explicit OrderedWriter(OutputSink& sink) : sink_(sink) {}

  void add(std::vector<std::byte> records) { merger_.add(std::move(records)); }

  /// Gives the sink every record below `watermark`. Never waits for it.
  void release(const Key& watermark) { write_below(watermark, false); }
  /// The same, but waits for the sink whenever it has a backlog. Only in a pause.
  void release_and_wait(const Key& watermark) { write_below(watermark, true); }
  void flush() {
    attempt([&] { sink_.flush(); });
  }
  void report(const ProgressReport& progress) {
    attempt([&] { sink_.progress(progress); });
  }
  // Whether too much text waits: for that of earlier events, and in the sink.
  [[nodiscard]] bool holds_too_much() const { return merger_.bytes() > kBacklogBytes; }
  [[nodiscard]] bool sink_is_behind() const { return sink_.backlog_bytes() > kBacklogBytes; }
  /// For a run that starts again: drops all text up to the last that has been written, as it comes once more.
  void skip_what_was_written() { skipped_through_ = last_written_; }
  /// Before `finish`, whose keys are not above those of the events.
  void skip_nothing() { skipped_through_.reset(); }
  /// Drops what has not been released.
  void discard() { merger_ = {}; }

  /// Empty unless a write has failed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  static constexpr std::size_t kBacklogBytes = std::size_t{4} << 20;

  void write_below(const Key& watermark, bool may_wait) {
    if (merger_.empty()) return;
    attempt([&] {
      merger_.release(watermark, [&](const OutputRecord& record, std::string_view text) {
        if (skipped_through_ && record.key <= *skipped_through_) return;
        last_written_ = record.key;
        if (record.stream != kStreamStateWarning && record.stream != kPointerWarning) {
          sink_.write(record.stream, text);
        } else if (warned_.insert(record.stream).second) {
          sink_.warn(text);
        }
        if (may_wait && sink_is_behind()) sink_.flush();
      });
    });
  }

  template <class Write>
  void attempt(Write write) {
    try {
      if (failure_.empty()) write();
    } catch (const std::runtime_error& error) {
      failure_ = error.what();
    }
    if (!failure_.empty()) discard();
  }

  OutputSink& sink_;
  OutputMerger merger_;
  std::set<std::uint32_t> warned_;
  std::optional<Key> last_written_;
  std::optional<Key> skipped_through_;
  std::string failure_;
};

}  // namespace tw::engine
