// The allocator, and one checkpoint by each method.
#include <benchmark/benchmark.h>

#include <cstring>
#include <random>
#include <vector>

#include "engine/state/allocation.hpp"
#include "preempt/thread_state.hpp"
#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

struct Client final : AllocationClient {
  ~Client() override = default;
  LpMemory& memory() override { return *lp.memory; }
  [[noreturn]] void out_of_memory(std::size_t /*bytes*/) override { std::abort(); }

  MemoryBudget budget{1024 * kMiB};
  StateSpace space{settings_for(CheckpointMode::full), 1, budget};
  Lp lp{space, 0, 32};
};

/// A `delete` and a `new` of up to `range(0)` bytes among 256 live blocks.
void replace_block(benchmark::State& state, bool in_arena) {
  Client client;
  std::mt19937 random{1};
  std::vector<std::pair<std::uint8_t, std::size_t>> script(4096);
  for (auto& [slot, bytes] : script) slot = random(), bytes = 1 + random() % state.range(0);
  std::array<void*, 256> blocks{};
  client.opened_memory = client.lp.memory.get();
  allocation_client = &client;
  while (state.KeepRunningBatch(std::ssize(script))) {
    preempt::set_application(in_arena);
    for (const auto& [slot, bytes] : script) {
      operator delete(blocks[slot]);
      blocks[slot] = operator new(bytes);
    }
    preempt::set_application(false);
  }
  for (void* block : blocks) operator delete(block);
  allocation_client = nullptr;
}
BENCHMARK_CAPTURE(replace_block, arena, true)->Arg(24)->Arg(200)->Arg(4000);
BENCHMARK_CAPTURE(replace_block, libc, false)->Arg(24)->Arg(200)->Arg(4000);

/// Writes `range(1)` bytes somewhere in a state of `range(0)`, saves, and drops the oldest of 8 checkpoints. The hooks
/// are called once for the write, as for a `memset`.
void checkpoint(benchmark::State& state, CheckpointMode mode, bool userfaultfd = true) {
  const std::size_t bytes = state.range(0);
  const std::size_t written = state.range(1);
  const PretendHooks hooks{mode == CheckpointMode::hooks};
  MemoryBudget budget{1024 * kMiB};
  StateSpace space{settings_for(mode), 1, budget, {.allow_userfaultfd = userfaultfd}};
  Lp lp{space, 0, 64};
  auto* block = static_cast<std::byte*>(std::memset(lp.memory->allocate(bytes), 0, bytes));
  for (int count = 0; count < 8; ++count) benchmark::DoNotOptimize(lp.memory->save());
  std::minstd_rand random{1};
  for ([[maybe_unused]] auto iteration : state) {
    const std::uint32_t draw = random();
    std::byte* start = block + draw % (bytes - written + 1);
    lp.memory->enter();
    note_store(start, written);
    std::memset(start, static_cast<int>(draw >> 20), written);
    lp.memory->leave();
    benchmark::DoNotOptimize(lp.memory->save());
    lp.memory->drop_oldest();
  }
  // The runner refuses a row that has a label.
  if (const CheckpointMode ran = lp.memory->newest_method(); mode != CheckpointMode::automatic && ran != mode)
    state.SetLabel(std::string{"ran as "} + kCheckpointMethodNames.at(static_cast<std::size_t>(ran) - 1));
}

// The argument's type has another name in newer versions of the library.
constexpr auto kSizes = [](auto* benchmark) {
  benchmark->Args({1024, 64})->Args({16384, 64})->Args({16384, 3072})->Args({16384, 15360});
  benchmark->Args({1 << 20, 64})->Args({1 << 20, 1 << 20});
};
BENCHMARK_CAPTURE(checkpoint, full, CheckpointMode::full)->Apply(kSizes);
BENCHMARK_CAPTURE(checkpoint, diff, CheckpointMode::diff)->Apply(kSizes);
BENCHMARK_CAPTURE(checkpoint, pages, CheckpointMode::pages)->Apply(kSizes);
BENCHMARK_CAPTURE(checkpoint, pages_fallback, CheckpointMode::pages, false)->Apply(kSizes);
BENCHMARK_CAPTURE(checkpoint, hooks, CheckpointMode::hooks)->Apply(kSizes);
BENCHMARK_CAPTURE(checkpoint, automatic, CheckpointMode::automatic)->Apply(kSizes);

}  // namespace
}  // namespace tw::engine::test
