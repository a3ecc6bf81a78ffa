// A sink for runs whose output does not matter.
#pragma once

#include "engine/job/output_sink.hpp"

namespace tw::engine::test {

class NullSink : public OutputSink {
 public:
  void write(std::uint32_t /*stream*/, std::string_view /*text*/) override {}
  void flush() override {}
  void progress(const ProgressReport& /*report*/) override {}
  void warn(std::string_view /*message*/) override {}
  std::vector<TableMark> mark_tables() override { return {}; }
  void continue_tables(const std::vector<TableMark>& /*marks*/) override {}
};

}  // namespace tw::engine::test
