#include "preempt/interrupter.hpp"

#include "preempt/kmod_interrupter.hpp"
#include "preempt/signal_interrupter.hpp"

namespace tw::preempt {

std::unique_ptr<Interrupter> make_interrupter(InterrupterKind kind) {
  if (kind == InterrupterKind::signal) return make_signal_interrupter();
  try {
    return open_kmod_interrupter();
  } catch (const Unavailable&) {
    if (kind == InterrupterKind::kmod) throw;
    return make_signal_interrupter();
  }
}

}  // namespace tw::preempt
