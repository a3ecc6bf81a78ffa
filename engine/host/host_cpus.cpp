#include "engine/host/host_cpus.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace tw::engine {

HostCpus find_host_cpus() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::runtime_error("hwloc cannot start");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology, hwloc_topology_destroy);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  // This component would run on every CPU in turn, which is slow on a busy host and adds nothing that is used here.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(topology) != 0) throw std::runtime_error("hwloc cannot read this host's topology");

  const hwloc_const_cpuset_t permitted = hwloc_topology_get_allowed_cpuset(topology);
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> mask(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_get_cpubind(topology, mask.get(), HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_copy(mask.get(), permitted);

  HostCpus host{{}, hwloc_bitmap_weight(permitted), hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU)};
  hwloc_obj_t cpu = nullptr;
  while ((cpu = hwloc_get_next_obj_inside_cpuset_by_type(topology, mask.get(), HWLOC_OBJ_PU, cpu)) != nullptr) {
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
    host.bound.push_back({static_cast<int>(cpu->os_index), hwloc_bitmap_first((core != nullptr ? core : cpu)->cpuset),
                          std::max(hwloc_bitmap_first(cpu->nodeset), 0)});
  }
  if (host.bound.empty()) throw std::runtime_error("hwloc finds no CPU that this process may use");
  return host;
}

}  // namespace tw::engine
