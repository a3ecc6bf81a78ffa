#include "tests/simulated/tester/oracle.hpp"

#include "engine/net/messages.hpp"
#include "preempt/thread_state.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {
namespace {

std::string spell(const engine::Key& key) {
  return fmt::format("({}, {}, {}, {})", key.time, key.depth, key.sender, key.serial());
}

}  // namespace

std::optional<std::size_t> Oracle::place_of(const Step& step) const {
  const std::vector<std::size_t>& places = answer_.events_of_lp[step.lp];
  if (step.number > places.size() || answer_.events[places[step.number - 1]].hash != step.hash) return std::nullopt;
  return places[step.number - 1];
}

bool Oracle::begin(const Step& step, const engine::Key& key) {
  ++unfinished_;
  if (place_of(step)) return true;
  if (key <= gvt_) {
    preempt::set_application(false);
    fail_run(fmt::format("LP {} runs {} as the sequential run does not, though GVT is {}", step.lp, spell(key),
                         spell(gvt_)));
  }
  return false;
}

void Oracle::end(const Step& step) {
  --unfinished_;
  if (const std::optional<std::size_t> place = place_of(step)) done_[*place] = true;
}

void Oracle::start_again() {
  restart();
  passed_ = 0;
  std::ranges::fill(done_, false);
}

void Oracle::see_gvt(const engine::Key& gvt) {
  gvt_ = std::max(gvt_, gvt);
  // GVT stands just after an event that has failed.
  for (; passed_ < done_.size() && engine::just_after(answer_.events[passed_].key) < gvt_; ++passed_) {
    if (done_[passed_]) continue;
    fail_run(fmt::format("GVT is {}, but {} has yet to run", spell(gvt_), spell(answer_.events[passed_].key)));
  }
}

void Oracle::see_packet(std::span<const std::byte> packet) const {
  for (comm::PacketReader reader{packet}; !reader.done();) {
    const comm::Message message = reader.next();
    const bool holds_events = message.kind == engine::kEventMessage || message.kind == engine::kMulticastMessage;
    if (!holds_events || message.timestamp >= gvt_.time) continue;
    fail_run(fmt::format("GVT is {}, but a message for time {} was on its way", spell(gvt_), message.timestamp));
  }
}

}  // namespace tw::simulated
