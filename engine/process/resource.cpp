#include <tw/resource.hpp>

namespace tw {

Claim::Claim(Resource& resource, ProcessId process, int priority) {
  hold_.resource = &resource;
  hold_.process = process;
  hold_.priority = priority;
  resource.holders_.push_back(hold_);
}

void Claim::release() {
  Resource* const resource = hold_.resource;
  if (resource != nullptr) resource->check_owner();
  // A process that lets go of a preempted claim before it is told is never told.
  hold_.unlink();
  if (resource == nullptr) return;
  hold_.resource = nullptr;
  --resource->in_use_;
  resource->note_use(-1);
  resource->look_again();
}

void Claim::Hold::take(Hold& other) {
  if (other.resource != nullptr) other.resource->check_owner();
  replace(other);
  resource = std::exchange(other.resource, nullptr);
  process = other.process;
  priority = other.priority;
}

void Claim::Hold::run(detail::Scheduler& scheduler) {
  scheduler.throw_in(process, std::make_exception_ptr(Preempted{priority}));
}

bool Resource::Claiming::attempt() {
  auto& resource = static_cast<Resource&>(facility());
  if (resource.in_use_ == resource.capacity_) return preempt_ && resource.preempt_for(priority());
  ++resource.in_use_;
  resource.note_use(+1);
  return true;
}

Claim Resource::Claiming::outcome() {
  if (!succeeded()) return {};
  return {static_cast<Resource&>(facility()), detail::Scheduler::existing().process_of(frame()), priority()};
}

Resource::Resource(Resource&& other) noexcept : Facility(std::move(other)), capacity_(other.capacity_) {
  if (other.in_use_ != 0) fail("moved", " that is in use");  // NOLINT(bugprone-use-after-move): only its base moved
}

Resource::~Resource() {
  while (holders_.linked()) {
    auto& hold = static_cast<Claim::Hold&>(*holders_.next());
    hold.resource = nullptr;
    hold.unlink();
  }
}

void Resource::run(detail::Scheduler& scheduler) { serve_first(line_, scheduler); }

bool Resource::preempt_for(int priority) {
  auto* lowest = static_cast<Claim::Hold*>(holders_.next());
  for (detail::Link* each = lowest->next(); each != &holders_; each = each->next()) {
    auto* const hold = static_cast<Claim::Hold*>(each);
    if (hold->priority <= lowest->priority) lowest = hold;
  }
  if (lowest->priority >= priority) return false;
  lowest->unlink();
  lowest->resource = nullptr;
  lowest->priority = priority;
  detail::Scheduler::existing().make_due(*lowest);
  return true;
}

}  // namespace tw
