// XXH64 with seed 0, of bytes that come in pieces.
#pragma once

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace tw::engine {

class Checksum {
 public:
  Checksum() { XXH64_reset(&state_, 0); }

  Checksum& add(std::string_view bytes) {
    XXH64_update(&state_, bytes.data(), bytes.size());
    return *this;
  }
  [[nodiscard]] std::uint64_t value() const { return XXH64_digest(&state_); }

 private:
  XXH64_state_t state_{};
};

}  // namespace tw::engine
