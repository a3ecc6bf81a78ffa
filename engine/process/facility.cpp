#include <algorithm>
#include <cmath>
#include <tw/detail/facility.hpp>

namespace tw::detail {
namespace {

using Support = Scheduler::Support;

/// A line keeps this many lanes even when they are empty, so that the usual few priorities allocate only once.
constexpr std::size_t kKeptLanes = 4;

}  // namespace

const Line::Lanes::value_type& Line::first_lane() const {
  return *std::ranges::find_if(lanes_, [](const auto& lane) { return lane.second.linked(); });
}

Waiter& Line::first() const { return static_cast<Waiter&>(*first_lane().second.next()); }

void Line::add(Waiter& waiter, int priority) {
  lanes_[priority].push_back(waiter);
  ++size_;
}

void Line::remove(Waiter& waiter, int priority) {
  waiter.unlink();
  --size_;
  if (lanes_.size() <= kKeptLanes) return;
  if (const auto lane = lanes_.find(priority); !lane->second.linked()) lanes_.erase(lane);
}

bool Waiter::join_line() {
  const Time patience = time_;
  // While the lines are due to be served, even a request without patience may yet be met in this event.
  if (patience == 0 && !facility_->linked()) return false;

  Scheduler& scheduler = Scheduler::existing();
  time_ = scheduler.context().now();
  line_->add(*this, priority_);
  facility_->change_waiting(+1);
  scheduler.suspend(frame(), patience);
  return true;
}

void Waiter::leave_line() {
  line_->remove(*this, priority_);
  facility_->change_waiting(-1);
  facility_->look_again();
}

void Waiter::give_up() {
  if (linked()) leave_line();
  throw_if_interrupted();
  facility_->note_attempt(false);
}

Facility::Facility(const char* kind, double capacity, const Usage& usage)
    : kind_(kind), owner_slot_(Support::slot()), usage_(usage) {
  if (!(capacity > 0)) fail("made", fmt::format(" with a capacity of {}, which must be positive", capacity));
  if (owner_slot_ == nullptr) {
    usage_ = {};
    return;
  }
  Support::admit("made", kind);
  owner_ = Support::context().self();
  if (!usage_.declared_ || std::isinf(capacity)) return;
  reported_capacity_ = capacity;
  Support::context().adjust(usage_.capacity_, reported_capacity_);
}

Facility::Facility(Facility&& other) noexcept
    : kind_(other.kind_),
      owner_slot_(other.owner_slot_),
      owner_(other.owner_),
      usage_(std::exchange(other.usage_, {})),
      reported_capacity_(other.reported_capacity_),
      reported_in_use_(other.reported_in_use_) {
  if (owner_slot_ != nullptr) check_owner();
  if (other.waiting_ != 0) fail("moved", " for which a process waits");
}

Facility::~Facility() {
  if (waiting_ != 0) fail("destroyed", " for which a process waits");
  if (!usage_.declared_) return;
  report_use(-reported_in_use_);
  Support::context().adjust(usage_.capacity_, -reported_capacity_);
}

bool Facility::serve_first(Line& line, Scheduler& scheduler) {
  if (line.size() == 0) return false;
  Waiter& waiter = line.first();
  if (!waiter.attempt()) return false;
  waiter.succeeded_ = true;
  waiter.leave_line();
  if (usage_.declared_) scheduler.context().observe(usage_.wait_, scheduler.context().now() - waiter.time_);
  scheduler.resume(waiter.frame());
  return true;
}

void Facility::report_attempt(bool met) const {
  met ? Support::context().observe(usage_.wait_, 0) : Support::context().count(usage_.gave_up_);
}

void Facility::fail(std::string_view before, std::string_view after) const {
  Support::fail(fmt::format("{} a {}{}", before, kind_, after));
}

void Facility::refuse_stranger() const {
  if (owner_slot_ == nullptr) fail("used", " that was made outside an LP; make it a member of the LP that uses it");
  fail("used", fmt::format(" of LP {}; send that LP an event instead", owner_));
}

void Facility::report_use(double change) {
  reported_in_use_ += change;
  Support::context().adjust(usage_.in_use_, change);
}

void Facility::change_waiting(int change) {
  waiting_ += static_cast<std::uint32_t>(change);
  if (usage_.declared_) Support::context().adjust(usage_.queue_, change);
}

}  // namespace tw::detail
