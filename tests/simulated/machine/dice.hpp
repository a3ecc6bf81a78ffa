// Seeded choices.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <tw/random.hpp>

namespace tw::simulated {

class Dice {
 public:
  Dice(std::uint64_t seed, std::uint64_t stream) : random_(seed, 0, stream) {}

  std::uint64_t bits() { return random_(); }
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  double uniform() { return random_.uniform(); }
  bool chance(double probability) { return probability > 0 && uniform() < probability; }
  /// From 1 up to `most`, each order of magnitude as likely as the next; 0 if `most` is.
  std::int64_t up_to(std::int64_t most) {
    return most == 0 ? 0 : static_cast<std::int64_t>(std::pow(static_cast<double>(most), uniform()));
  }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  Random random_;
};

}  // namespace tw::simulated
