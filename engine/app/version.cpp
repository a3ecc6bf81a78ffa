#include "engine/app/version.hpp"

namespace tw::engine {

std::string_view version() { return TW_VERSION; }

}  // namespace tw::engine
