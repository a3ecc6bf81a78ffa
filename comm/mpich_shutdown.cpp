#include "comm/mpich_shutdown.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "comm/mpi.hpp"

namespace tw::comm {
namespace {

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
constexpr bool kIsOldMpich = true;
#else
constexpr bool kIsOldMpich = false;
#endif

/// Unless it was configured with another, MPICH speaks version 1 of PMI to its launcher.
bool is_on_ucx_and_speaks_pmi_1() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view build{text.data()};
  const auto has = [&](std::string_view part) { return build.find(part) != std::string_view::npos; };
  return has("ch4:ucx") && !has("--with-pmi") && std::getenv("MPIR_CVAR_PMI_VERSION") == nullptr;
}

}  // namespace

void prepare_mpich_for_shutdown() {
  const char* socket_number = std::getenv("PMI_FD");
  if (!kIsOldMpich || socket_number == nullptr || !is_on_ucx_and_speaks_pmi_1()) return;
  const int launcher = static_cast<int>(std::strtol(socket_number, nullptr, 10));
  constexpr std::string_view kRequest = "cmd=barrier_in\n";
  if (::write(launcher, kRequest.data(), kRequest.size()) != std::ssize(kRequest)) return;
  // The reply is one line.
  for (char last = 0; last != '\n' && ::read(launcher, &last, 1) == 1;) {
  }
}

}  // namespace tw::comm
