#include "tests/simulated/machine/node.hpp"

#include "preempt/thread_state.hpp"

namespace tw::simulated {

Node::Node(Site& site, const engine::Settings& settings)
    : site_(site),
      scheduler_(site.scheduler),
      costs_(site.costs),
      settings_(settings),
      clock_offset_ns_(scheduler_.dice().up_to(1'000'000'000'000)) {
  progress_core_.thread = &scheduler_.current();
  progress_core_.thread->data = &progress_core_;
  for (int worker = 0; worker < settings.threads; ++worker) {
    Core& core = cores_.emplace_back(*this);
    core.thread = &scheduler_.start([this, worker] { serve(worker); }, progress_core_.thread->rank);
    core.thread->data = &core;
  }
}

Node::~Node() {
  each({});
  progress_core_.thread->data = nullptr;
}

void Node::serve(int worker) {
  bool dismissed = false;
  for (std::uint64_t done = 0; !dismissed; ++done) {
    scheduler_.wait_until([&] { return tasks_given_ != done; });
    spend(costs_.step_ns);
    dismissed = !*task_;
    if (!dismissed) (*task_)(worker);
    if (--working_ == 0) scheduler_.wake(*progress_core_.thread);
  }
}

void Node::start(const std::function<void(int)>& task) {
  task_ = &task;
  working_ = cores_.size();
  ++tasks_given_;
  for (Core& core : cores_) scheduler_.wake(*core.thread);
}

void Node::each(const std::function<void(int)>& task) {
  start(task);
  scheduler_.wait_until([&] { return working_ == 0; });
}

void Node::run(engine::WorkerSteps& steps, nic::ControlProgram& card, const std::function<bool()>& go_on) {
  const std::function<void(int)> task = [&](int index) {
    const auto at = static_cast<std::size_t>(index);
    if (index >= steps.active_threads()) return;
    cores_[at].port = &card.port(index);
    work(steps, index);
    cores_[at].port = nullptr;
  };
  site_.lull_since_ns = scheduler_.now_ns();
  start(task);
  while (go_on()) {
    const bool moved = card.step(nic::Caller::progress_thread);
    if (after_step) after_step();
    spend(costs_.pass_ns);
    const std::int64_t nap_ns = card.supervise();
    if (settings_.progress == engine::Progress::dedicated || working_ == 0) {
      spend(idle_ns() - (moved ? costs_.idle_ns : 0));
    } else if (card.doorbells() != nullptr) {
      card.doorbells()->nap(nap_ns);
    } else {
      scheduler_.doze_until(scheduler_.now_ns() + nap_ns);
    }
  }
  scheduler_.wait_until([&] { return working_ == 0; });
}

void Node::work(engine::WorkerSteps& steps, int thread) {
  while (true) {
    const engine::Worker::Activity activity = steps.step(thread);
    if (after_step) after_step();
    if (activity == engine::Worker::Activity::paused) return;
    spend(costs_.step_ns + (activity == engine::Worker::Activity::idle ? idle_ns() : 0));
  }
}

std::int64_t Node::idle_ns() const {
  constexpr double kLongestNs = 2e6;
  const auto lull_ns = static_cast<double>(scheduler_.now_ns() - site_.lull_since_ns);
  return costs_.idle_ns + static_cast<std::int64_t>(std::min(kLongestNs, costs_.idle_share_of_lull * lull_ns));
}

void Node::spend(std::int64_t ns) {
  const Faults& faults = site_.faults;
  Dice& dice = scheduler_.dice();
  ns += std::exchange(static_cast<Core*>(scheduler_.current().data)->charged_ns, 0);
  if (dice.chance(faults.thread_stall_chance)) ns += dice.up_to(faults.longest_stall_ns);
  if (dice.chance(faults.rank_stall_chance)) {
    stalled_until_ns_ = scheduler_.now_ns() + dice.up_to(faults.longest_stall_ns);
  }
  scheduler_.spend(std::max(ns, stalled_until_ns_ - scheduler_.now_ns()));
}

void Node::switch_point(const void* entered) {
  Scheduler* const scheduler = Scheduler::running();
  if (scheduler == nullptr) return;
  // A pointer to a member function that is not virtual begins with its address.
  const auto is = [&](auto function) { return std::bit_cast<std::array<const void*, 2>>(function)[0] == entered; };
  Core& core = *static_cast<Core*>(scheduler->current().data);
  Node& node = core.node;
  core.charged_ns += std::exchange(core.overhead_ns, 0);
  node.spend(is(&engine::Mailbox::push) ? node.costs_.push_ns : is(&engine::Mailbox::scan) ? node.costs_.scan_ns : 0);
}

std::int64_t Node::now_ns() {
  spend(costs_.clock_read_ns);
  return scheduler_.now_ns() + clock_offset_ns_;
}

void Node::Core::interrupt() {
  Scheduler& scheduler = node.scheduler_;
  const std::int64_t at_ns = scheduler.now_ns() + node.costs_.interrupt_latency_ns +
                             scheduler.dice().up_to(node.site_.faults.longest_interrupt_delay_ns);
  interrupts_ns.insert(at_ns);
  scheduler.wake(*thread);
  node.spend(node.costs_.interrupt_send_ns);
}

void Node::Core::set_tick_period(std::int64_t period_ns) {
  tick_period_ns = period_ns;
  next_tick_ns = period_ns != 0 ? node.scheduler_.now_ns() + period_ns : Scheduler::kForever;
}

preempt::Trigger Node::Core::take_interrupts() {
  const std::int64_t now_ns = node.scheduler_.now_ns();
  const auto due = interrupts_ns.upper_bound(now_ns);
  const bool ticked = next_tick_ns <= now_ns;
  const bool interrupted = due != interrupts_ns.begin();
  if (!interrupted && !ticked) return preempt::Trigger::none;
  // Like signals, those that wait together are taken as one.
  interrupts_ns.erase(interrupts_ns.begin(), due);
  if (ticked) {
    ++preempt::this_thread.ticks;
    next_tick_ns += ((now_ns - next_tick_ns) / tick_period_ns + 1) * tick_period_ns;
  }
  node.spend(node.costs_.interrupt_take_ns);
  return interrupted ? preempt::Trigger::ipi : preempt::Trigger::tick;
}

void Node::Core::compute(std::int64_t ns) {
  Scheduler& scheduler = node.scheduler_;
  // Those that came in platform mode found nothing to preempt.
  take_interrupts();
  if (port != nullptr && scheduler.dice().chance(node.site_.faults.spurious_interrupt_chance)) port->force();
  node.site_.lull_since_ns = scheduler.now_ns();

  while (ns > 0) {
    const std::int64_t start_ns = scheduler.now_ns();
    const std::int64_t interrupt_ns = interrupts_ns.empty() ? Scheduler::kForever : *interrupts_ns.begin();
    scheduler.doze_until(std::min({start_ns + ns, next_tick_ns, interrupt_ns}));
    ns -= scheduler.now_ns() - start_ns;
    const preempt::Trigger trigger = take_interrupts();
    if (trigger == preempt::Trigger::none || !preempt::flag_raised()) continue;
    preempt::set_application(true);
    preempt::yield_if_safe_for(trigger);
    preempt::set_application(false);
  }
}

void compute(std::int64_t ns) {
  // Not a PlatformScope, which would poll on the way out.
  preempt::set_application(false);
  static_cast<Node::Core*>(Scheduler::running()->current().data)->compute(ns);
  preempt::set_application(true);
}

void charge(std::int64_t ns, std::int64_t overhead_ns) {
  auto* const core = static_cast<Node::Core*>(Scheduler::running()->current().data);
  if (core == nullptr) return;
  core->charged_ns += ns;
  core->overhead_ns += overhead_ns;
}

}  // namespace tw::simulated

// The mailboxes and ports, through which threads meet, are compiled to call these around each of their functions.
// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
extern "C" void __cyg_profile_func_enter(void* function, void* /*caller*/) {
  tw::simulated::Node::switch_point(function);
}
extern "C" void __cyg_profile_func_exit(void* /*function*/, void* /*caller*/) {
  tw::simulated::Node::switch_point(nullptr);
}
// NOLINTEND(bugprone-reserved-identifier)
