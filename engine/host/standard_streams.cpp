#include "engine/host/standard_streams.hpp"

#include <dlfcn.h>

namespace tw::engine {

const StandardStreams& standard_streams() {
  static const std::ios_base::Init initialised;
  static const StandardStreams streams = [] {
    StandardStreams found{};
    for (std::size_t i = 0; i < found.narrow.size(); ++i) {
      found.narrow[i] = static_cast<std::ostream*>(::dlsym(RTLD_DEFAULT, kNarrowStreamSymbols[i]));
      found.wide[i] = static_cast<std::wostream*>(::dlsym(RTLD_DEFAULT, kWideStreamSymbols[i]));
    }
    return found;
  }();
  return streams;
}

}  // namespace tw::engine
