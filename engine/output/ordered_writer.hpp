// Rank 0's end of committed output: order, write, and report progress.
#pragma once

#include <cstdint>
#include <string>

#include "engine/job/output_sink.hpp"
#include "engine/output/output_merger.hpp"

namespace tw::engine {

/// A write that fails is remembered, not thrown, so that the ranks can still agree to end.
class OrderedWriter {
 public:
  explicit OrderedWriter(OutputSink& sink) : sink_(sink) {}

  void add(std::vector<std::byte> records) { merger_.add(std::move(records)); }

  void release(const Key& watermark) {
    if (merger_.empty()) return;
    attempt([&] {
      merger_.release(watermark, [&](std::uint32_t stream, std::string_view text) { sink_.write(stream, text); });
    });
  }
  void flush() {
    attempt([&] { sink_.flush(); });
  }
  void report(const ProgressReport& progress) {
    flush();
    attempt([&] { sink_.progress(progress); });
  }
  /// Drops what has not been released.
  void discard() { merger_ = {}; }

  /// Empty unless a write has failed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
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
  std::string failure_;
};

}  // namespace tw::engine
