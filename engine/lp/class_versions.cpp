#include "engine/lp/class_versions.hpp"

#include <tw/detail/class_versions.hpp>
#include <typeindex>
#include <vector>

namespace tw::engine {
namespace {

std::vector<std::type_index>& noted() {
  static std::vector<std::type_index> types;
  return types;
}

}  // namespace

void register_default_versions() {
  auto& versions = cereal::detail::StaticObject<cereal::detail::Versions>::getInstance();
  for (const std::type_index& type : noted()) versions.find(type.hash_code(), 0);
}

}  // namespace tw::engine

std::uint32_t tw::detail::note_default_version(const std::type_info& type) {
  engine::noted().emplace_back(type);
  return 0;
}
