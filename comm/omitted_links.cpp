// Stands in for the links that this build leaves out.
#include "comm/link.hpp"

namespace tw::comm {

#ifndef TW_HAVE_UCX
std::unique_ptr<Link> open_ucx_link(int /*ranks*/) {
  throw Unavailable("TimeWarp was built without UCX (install libucx-dev and build again)");
}
#endif

#ifndef TW_HAVE_OFI
std::unique_ptr<Link> open_ofi_link(const HostPlace& /*place*/) {
  throw Unavailable("TimeWarp was built without libfabric (install libfabric-dev and build again)");
}
#endif

}  // namespace tw::comm
