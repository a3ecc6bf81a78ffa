#include "tests/state/hooked_code.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory_resource>
#include <string>
#include <tw/random.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tw::engine::test {
namespace {

/// Wide enough that no two nodes of a container share a chunk, where one's mark would hide the lack of the other's.
using Wide = std::array<std::uint64_t, 12>;

template <class State, void (*step)(State&, std::uint64_t)>
constexpr Workload workload(const char* name, bool followed) {
  return {name, followed, []() -> void* { return new State{}; },
          [](void* state, std::uint64_t random) { step(*static_cast<State*>(state), random); }};
}

template <class Map>
void toggle_key(Map& map, std::uint64_t random) {
  if (map.erase(random % 400) == 0) map[random % 400][0] = random;
}

void step_list(std::list<Wide>& list, std::uint64_t random) {
  const auto place = std::next(list.begin(), static_cast<std::ptrdiff_t>((random >> 8) % (list.size() + 1)));
  if (place == list.end() || random % 3 == 0) {
    list.insert(place, Wide{random});
  } else if (random % 3 == 1) {
    list.erase(place);
  } else {
    list.splice(list.begin(), list, place);
  }
}

struct Sequences {
  std::vector<std::uint32_t> numbers;
  std::deque<Wide> queue;
  std::string text;
};

void step_sequences(Sequences& state, std::uint64_t random) {
  state.numbers.resize(random % 300, static_cast<std::uint32_t>(random));
  if (random % 7 == 0) std::ranges::sort(state.numbers);
  for (std::uint32_t& number : state.numbers) number += random % 2;
  state.queue.push_back(Wide{random});
  if (state.queue.size() > random % 64) state.queue.pop_front();
  state.text.insert(state.text.size() / 2, std::to_string(random));
  if (state.text.size() > 700) state.text.erase(10, 500);
}

struct Scalars {
  alignas(64) std::atomic<std::uint64_t> atomic;
  [[gnu::aligned(64)]] unsigned narrow : 3;
  alignas(64) long double extended;
  alignas(64) double sine;
  alignas(64) double cosine;
  alignas(64) int exponent;
  alignas(64) std::array<char, 200> text;
  alignas(64) Random stream;
  alignas(64) char* block;
  std::array<Wide, 4> records;
};

[[gnu::noipa]] Wide make_record(std::uint64_t random) { return {random, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, random}; }

void step_scalars(Scalars& state, std::uint64_t random) {
  const auto real = static_cast<double>(random % 1000);
  state.atomic += random;
  state.narrow = random % 8;
  state.extended = std::pow(real, 0.3) + state.stream.gamma(2, 1) + state.stream.exponential(1);
  sincos(real, &state.sine, &state.cosine);
  std::frexp(real, &state.exponent);
  std::snprintf(state.text.data(), state.text.size(), "%*lu", static_cast<int>(random % 150), random);
  state.records[random % 4] = random % 8 < 4 ? make_record(random) : state.records[(random >> 8) % 4];
  if (random % 5 == 0) std::free(std::exchange(state.block, strdup(state.text.data())));
  if (random % 5 == 1) state.block = static_cast<char*>(std::realloc(state.block, 1 + random % 900));
  if (random % 5 == 2) std::free(std::exchange(state.block, static_cast<char*>(std::calloc(1 + random % 900, 1))));
}

void step_plain_function(Wide& state, std::uint64_t random) { plain_store(&state[random % state.size()], random); }

void step_qsort(Wide& state, std::uint64_t random) {
  state[0] = random;
  std::qsort(state.data(), state.size(), sizeof state[0],
             [](const void* a, const void* b) { return std::memcmp(a, b, 8); });
}

struct Pool {
  std::array<std::byte, 100> buffer;
  std::pmr::monotonic_buffer_resource resource{buffer.data(), buffer.size()};
  std::pmr::memory_resource* base = &resource;
};

/// The only way into the library is a virtual call.
void step_virtual(Pool& state, std::uint64_t /*random*/) {
  state.buffer[0] = *static_cast<std::byte*>(state.base->allocate(1000));
}

using Tree = std::map<std::uint64_t, Wide>;
using Hashed = std::unordered_map<std::uint64_t, Wide>;

constexpr std::array kWorkloads{
    workload<Tree, toggle_key<Tree>>("map", true),      workload<Hashed, toggle_key<Hashed>>("unordered_map", true),
    workload<std::list<Wide>, step_list>("list", true), workload<Sequences, step_sequences>("sequences", true),
    workload<Scalars, step_scalars>("scalars", true),   workload<Wide, step_plain_function>("plain_function", false),
    workload<Wide, step_qsort>("qsort", false),         workload<Pool, step_virtual>("virtual_call", false)};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

}  // namespace tw::engine::test
