#include "engine/output/background_sink.hpp"

#include <gtest/gtest.h>

#include <latch>

#include "tests/engine/null_sink.hpp"

namespace tw::engine {
namespace {

class StuckSink final : public test::NullSink {
 public:
  void write(std::uint32_t stream, std::string_view text) override {
    unstuck.wait();
    if (text == "bad") throw std::runtime_error("the disk is full");
    written += std::to_string(stream) + std::string{text.substr(0, 2)};
  }
  void warn(std::string_view message) override { warnings += message; }

  std::latch unstuck{1};
  std::string written;
  std::string warnings;
};

TEST(BackgroundSink, TakesTextWhileItsTargetIsStuckAndKeepsTheOrder) {
  StuckSink target;
  BackgroundSink sink{target};
  const std::string block(std::size_t{1} << 20, 'x');
  sink.write(0, block);
  sink.write(1, "a");
  sink.progress({});
  sink.write(0, "b");
  EXPECT_GT(sink.backlog_bytes(), block.size());
  target.unstuck.count_down();
  sink.flush();
  EXPECT_EQ(target.written, "0xx1a0b");
  EXPECT_EQ(sink.backlog_bytes(), 0U);
}

TEST(BackgroundSink, WritesNothingAfterAFailureButStillWarns) {
  StuckSink target;
  {
    BackgroundSink sink{target};
    for (const char* text : {"a", "bad", "b"}) sink.write(0, text);
    target.unstuck.count_down();
    EXPECT_THROW(sink.flush(), std::runtime_error);
    EXPECT_THROW(sink.write(0, "c"), std::runtime_error);
    EXPECT_THROW(sink.progress({}), std::runtime_error);
    sink.warn("look");
  }
  EXPECT_EQ(target.written, "0a");
  EXPECT_EQ(target.warnings, "look");
}

}  // namespace
}  // namespace tw::engine
