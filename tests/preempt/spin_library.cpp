// A shared library with a loop that calls nothing.
#include <atomic>
#include <cstdint>

#if defined(SPIN_MODEL)
namespace tw {
void stands_for_any_name_in_the_namespace() {}
}  // namespace tw
#elif defined(SPIN_MARKED)
extern "C" const bool tw_model_code = true;
#endif

extern "C" {

/// Returns once `ticks` has reached `until`. The results are in each kind of register that can hold one.
struct Pair {
  std::uint64_t integer;
  double real;
};

Pair spin(const std::atomic<std::uint64_t>* ticks, std::uint64_t until) {
  while (ticks->load() < until) {
  }
  return {until, 0.5 * static_cast<double>(until)};
}

long double spin_long(const std::atomic<std::uint64_t>* ticks, std::uint64_t until) {
  while (ticks->load() < until) {
  }
  return static_cast<long double>(until) / 3;
}

void spin_and_throw(const std::atomic<std::uint64_t>* ticks, std::uint64_t until) {
  while (ticks->load() < until) {
  }
  throw until;
}
}
