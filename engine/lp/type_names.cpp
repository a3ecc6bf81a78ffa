#include "engine/lp/type_names.hpp"

#include <boost/core/demangle.hpp>
#include <stdexcept>
#include <string_view>
#include <tw/detail/event_type.hpp>

namespace tw::engine {
namespace {

std::vector<EventType>& registry() {
  static std::vector<EventType> types;
  return types;
}

}  // namespace

const std::vector<EventType>& event_types() { return registry(); }

std::string readable_name(const std::type_info& type) {
  constexpr std::string_view kNoise = "(anonymous namespace)::";
  std::string name = boost::core::demangle(type.name());
  for (auto at = name.find(kNoise); at != std::string::npos; at = name.find(kNoise)) name.erase(at, kNoise.size());
  return name;
}

}  // namespace tw::engine

std::uint16_t tw::detail::register_event_type(const std::type_info& type, std::size_t size, bool serialized,
                                              ClearPadding clear_padding) {
  auto& types = engine::registry();
  if (types.size() > UINT16_MAX) throw std::length_error("a program may have at most 65536 event types");
  types.push_back({&type, size, serialized, clear_padding});
  return static_cast<std::uint16_t>(types.size() - 1);
}
