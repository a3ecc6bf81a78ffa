#include "engine/host/memory_share.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

namespace tw::engine {

MemoryRoom measure_memory_room(int ranks_on_host, double cgroup_share_bytes) {
  const auto page_bytes = static_cast<double>(::sysconf(_SC_PAGESIZE));
  double mapped_pages = 0;
  double resident_pages = 0;
  double unused = 0;
  double data_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages >> unused >> unused >> unused >> data_pages;

  const double host_bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * page_bytes;
  MemoryRoom room{std::min(host_bytes / ranks_on_host, cgroup_share_bytes), resident_pages * page_bytes};
  for (const auto& [resource, pages] : {std::pair{RLIMIT_AS, mapped_pages}, std::pair{RLIMIT_DATA, data_pages}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    room.address_space_bytes =
        std::min(room.address_space_bytes, static_cast<double>(limit.rlim_cur) - pages * page_bytes);
  }
  return room;
}

std::uint64_t default_memory_limit(const MemoryRoom& room) {
  // The kernel, the network's buffers and the rest of the host need memory too. Stacks and reserved regions take far
  // more address space than memory.
  constexpr double kUsableMemory = 0.8;
  constexpr double kUsableAddressSpace = 0.5;
  constexpr double kLeastBytes = 16 << 20;
  const double bytes = std::min(kUsableMemory * (room.share_bytes - room.resident_bytes),
                                kUsableAddressSpace * room.address_space_bytes);
  return static_cast<std::uint64_t>(std::max(bytes, kLeastBytes));
}

}  // namespace tw::engine
