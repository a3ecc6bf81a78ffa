// Where `new` and the C calls take memory from, and what a handler's misuse of them does.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <map>
#include <vector>

#include "engine/state/address_map.hpp"
#include "tests/state/application.hpp"
#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

using testing::HasSubstr;

/// Keeps the compiler from reasoning about an allocation.
template <class T>
T hidden(T value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

class Allocation : public testing::Test {
 protected:
  MemoryBudget budget{64 * kMiB};
  StateSpace space{settings_for(CheckpointMode::full), 1, budget};
  Lp lp{space, 0, 32};
  Application application{*lp.memory};
};

TEST_F(Allocation, ARaisedFlagIsNoticedAsAnyCallReturns) {
  std::atomic<std::uint32_t> flag{0};
  preempt::this_thread.flag = &flag;
  for (const int call : {0, 1, 2}) {
    flag = 0;
    bool went_on = false;
    application.run([&] {
      // Warms the arena, so that the call below takes the fast path.
      std::free(hidden(std::malloc(512)));
      void* const block = hidden(std::malloc(8));
      flag = 1;
      if (call == 0) hidden(std::malloc(8));
      if (call == 1) hidden(std::aligned_alloc(64, 8));
      if (call == 2) std::free(block);
      went_on = hidden(true);
    });
    EXPECT_FALSE(went_on) << call;
  }
  preempt::this_thread.flag = nullptr;
}

TEST_F(Allocation, EveryCallUsesTheArenaInAHandlerAndOnlyThere) {
  struct alignas(256) Wide {};
  struct Call {
    void* (*allocate)();
    void (*release)(void*) = std::free;
    std::size_t alignment = 16;
  };
  const std::vector<Call> calls{
      {[] { return std::malloc(0); }},
      {[] { return std::calloc(3, 7); }},
      {[] { return std::realloc(hidden<void*>(nullptr), 9); }},
      {[] { return reallocarray(nullptr, 9, 9); }},
      {[] { return std::aligned_alloc(64, 64); }, std::free, 64},
      {[] { return memalign(8192, 100000); }, std::free, 8192},
      {[] { return valloc(1); }, std::free, 4096},
      {[] { return pvalloc(1); }, std::free, 4096},
      {[] {
         void* pointer = nullptr;
         return posix_memalign(&pointer, 128, 5) == 0 ? pointer : nullptr;
       },
       std::free, 128},
      {[]() -> void* { return strdup(hidden("text")); }},
      {[]() -> void* { return strndup(hidden("text"), 2); }},
      {[]() -> void* { return wcsdup(L"text"); }},
      {[]() -> void* {
        char* text = nullptr;
        return asprintf(&text, "%d", 1234) == 4 && std::strcmp(text, "1234") == 0 ? text : nullptr;
      }},
      {[]() -> void* { return new int; }, [](void* pointer) { delete static_cast<int*>(pointer); }},
      {[]() -> void* { return new (std::nothrow) int[5]; }, [](void* pointer) { delete[] static_cast<int*>(pointer); }},
      {[]() -> void* { return new Wide; }, [](void* pointer) { delete static_cast<Wide*>(pointer); }, 256},
      {[]() -> void* { return new (std::nothrow) Wide[3]; }, [](void* wide) { delete[] static_cast<Wide*>(wide); },
       256}};
  for (const Call& call : calls) {
    SCOPED_TRACE(&call - calls.data());
    void* pointer = call.allocate();
    EXPECT_FALSE(state_addresses.contains(pointer));
    call.release(pointer);
    ASSERT_EQ(application.run([&] { pointer = call.allocate(); }), "");
    EXPECT_TRUE(state_addresses.contains(pointer));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pointer) % call.alignment, 0U);
    ASSERT_EQ(application.run([&] { call.release(pointer); }), "");
    EXPECT_EQ(lp.memory->state_bytes(), 32U);
  }
}

TEST_F(Allocation, ABufferOfFmtsIsState) {
  const void* text = nullptr;
  ASSERT_EQ(application.run([&] {
    auto* buffer = new fmt::memory_buffer;
    fmt::format_to(std::back_inserter(*buffer), "{}", fmt::format("{:2000}", 1));
    text = buffer->data();
  }),
            "");
  EXPECT_TRUE(state_addresses.contains(text));
}

TEST_F(Allocation, ContainersRollBack) {
  using Notes = std::map<int, std::string>;
  Notes* notes = nullptr;
  const auto write = [&](int first, int last) {
    for (int key = first; key < last; ++key) (*notes)[key].append(40, static_cast<char>('a' + key % 26));
  };
  ASSERT_EQ(application.run([&] { notes = new Notes, write(0, 100); }), "");
  const Notes before = *notes;
  ASSERT_TRUE(lp.memory->save());
  ASSERT_EQ(application.run([&] { write(50, 5000), notes->erase(notes->begin(), notes->find(4000)); }), "");
  lp.memory->restore_newest();
  EXPECT_EQ(*notes, before);
}

TEST_F(Allocation, AStaticInitialiserAllocatesOutsideTheArena) {
  const void* data = nullptr;
  const auto handler = [&] {
    static const std::vector<int> table(hidden(100));
    data = table.data();
  };
  ASSERT_EQ(application.run(handler), "");
  EXPECT_FALSE(state_addresses.contains(data));
}

TEST_F(Allocation, AHandlerMayFreeOrGrowWhatLibcGaveIt) {
  char* grown = nullptr;
  const auto handler = [&] {
    std::free(realpath("/", nullptr));
    grown = static_cast<char*>(std::realloc(realpath("/", nullptr), 100000));
  };
  ASSERT_EQ(application.run(handler), "");
  EXPECT_TRUE(state_addresses.contains(grown));
  EXPECT_STREQ(grown, "/");
}

TEST_F(Allocation, GetlineGrowsABufferOfTheArena) {
  std::string text = std::string(500, 'x') + "\nrest";
  std::FILE* stream = fmemopen(text.data(), text.size(), "r");
  char* line = nullptr;
  std::size_t capacity = 4;
  ssize_t length = 0;
  const auto handler = [&] {
    line = static_cast<char*>(std::malloc(capacity));
    length = getline(&line, &capacity, stream);
  };
  ASSERT_EQ(application.run(handler), "");
  std::fclose(stream);
  EXPECT_EQ(length, 501);
  EXPECT_TRUE(state_addresses.contains(line));
  EXPECT_EQ(line, text.substr(0, 501));
}

TEST_F(Allocation, CallocClearsReusedMemory) {
  char* block = nullptr;
  const auto handler = [&] {
    std::free(hidden(std::memset(std::malloc(200), 7, 200)));
    block = static_cast<char*>(std::calloc(hidden(200), 1));
  };
  ASSERT_EQ(application.run(handler), "");
  EXPECT_EQ(std::string(block, 200), std::string(200, '\0'));
}

TEST_F(Allocation, AFreeInPlatformModeIsIgnored) {
  void* block = nullptr;
  ASSERT_EQ(application.run([&] { block = std::malloc(100); }), "");
  const std::size_t bytes = lp.memory->state_bytes();
  std::free(block);
  EXPECT_EQ(lp.memory->state_bytes(), bytes);
}

TEST_F(Allocation, ABadFreeFailsTheEvent) {
  Lp other{space, 0, 32};
  for (const bool with_holes : {false, true}) {
    if (with_holes) {
      std::vector<void*> blocks(40);
      for (void*& block : blocks) block = lp.memory->allocate(300);
      for (std::size_t index = 0; index < blocks.size(); index += 2) lp.memory->free(blocks[index]);
    }
    for (const std::size_t bytes : {24, 1000, 100000}) {
      auto* block = static_cast<char*>(std::memset(lp.memory->allocate(bytes), 0, bytes));
      void* foreign = other.memory->allocate(bytes);
      ASSERT_TRUE(lp.memory->save());
      for (const std::vector<void*>& frees :
           std::vector<std::vector<void*>>{{block, block}, {block + 16}, {block + 1}, {foreign}, {lp.fixed.data()}}) {
        const auto handler = [&] {
          for (void* pointer : frees) std::free(pointer);
        };
        EXPECT_THAT(application.run(handler), HasSubstr("invalid free")) << bytes;
        lp.memory->restore_newest();
      }
      EXPECT_EQ(application.run([&] { std::free(block); }), "");
    }
  }
}

TEST_F(Allocation, AWriteToAFreedBlockFailsTheEventAndIsUndone) {
  std::vector<void*> blocks(20);
  for (void*& block : blocks) block = lp.memory->allocate(400);
  ASSERT_TRUE(lp.memory->save());
  const auto handler = [&](bool scribble) {
    std::free(hidden(blocks[17]));
    if (scribble) std::memset(hidden(blocks[17]), 0x41, 16);
    hidden(std::malloc(400));
  };
  EXPECT_NE(application.run([&] { handler(true); }), "");
  lp.memory->restore_newest();
  EXPECT_EQ(application.run([&] { handler(false); }), "");
}

TEST_F(Allocation, TooMuchIsAFaultAndNoRoomIsNot) {
  const std::size_t most = hidden(kMaxAllocationBytes);
  EXPECT_THAT(application.run([&] { hidden(std::malloc(most + 1)); }), HasSubstr("2^40"));
  EXPECT_THAT(application.run([&] { hidden(new (std::nothrow) char[most + 1]); }), HasSubstr("2^40"));
  EXPECT_THAT(application.run([&] { hidden(std::calloc(most, most)); }), HasSubstr("2^40"));
  EXPECT_THAT(application.run([&] { hidden(std::aligned_alloc(64, hidden(SIZE_MAX) - 9)); }), HasSubstr("2^40"));
  EXPECT_EQ(application.run([&] { hidden(std::malloc(most)); }), "out of memory");
  EXPECT_EQ(application.run([] { hidden(std::malloc(kMiB)); }), "");
}

}  // namespace
}  // namespace tw::engine::test
