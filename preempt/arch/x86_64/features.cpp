// What this x86-64 processor can do.
#include <cpuid.h>

#include "preempt/arch/processor.hpp"
#include "preempt/interrupter.hpp"

// trampoline.S defines and reads these.
extern "C" {
extern std::uint64_t tw_trampoline_xsave_bytes;
extern bool tw_trampoline_has_avx;
}

namespace tw::preempt::arch {
namespace {

constexpr unsigned kFeatureLeaf = 1;
constexpr unsigned kXsaveLeaf = 0xD;
/// Intel's MEM_INST_RETIRED.ALL_STORES.
constexpr std::uint64_t kAllStores = 0x82d0;

bool has_xsave() {
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(kFeatureLeaf, &unused, &unused, &features, &unused) != 0 && (features & bit_OSXSAVE) != 0;
}

}  // namespace

bool prepare_return_hook() { return has_xsave(); }

void require_trampoline() {
  if (!has_xsave()) throw Unavailable("the kernel module's trampoline needs a CPU with XSAVE");
}

void prepare_trampoline() {
  unsigned unused = 0;
  unsigned area_bytes = 0;
  __get_cpuid_count(kXsaveLeaf, 0, &unused, &area_bytes, &unused, &unused);
  tw_trampoline_xsave_bytes = area_bytes;
  tw_trampoline_has_avx = __builtin_cpu_supports("avx");
}

std::optional<std::uint64_t> store_sampling_event() {
  return __builtin_cpu_is("intel") ? std::optional{kAllStores} : std::nullopt;
}

}  // namespace tw::preempt::arch
