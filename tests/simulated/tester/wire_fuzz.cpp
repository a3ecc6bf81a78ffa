// A packet decodes to what was encoded. A damaged one is refused, or decodes to something that the engine can use.
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <cmath>

#include "engine/net/messages.hpp"
#include "engine/output/output_merger.hpp"
#include "tests/simulated/machine/scheduler.hpp"
#include "tests/simulated/tester/damage.hpp"
#include "tests/simulated/tester/trial.hpp"

namespace tw::simulated {
namespace {

/// Those of the last of three ranks.
constexpr engine::IdRange kReceivingLps{100, 50};
constexpr std::size_t kWireTypes = 3;

struct PacketContents {
  std::vector<std::string> events;
  std::vector<std::uint64_t> rounds;
  std::string text;

  bool operator==(const PacketContents&) const = default;
};

std::string spell_event(const engine::Event& event) {
  const std::span<const std::byte> bytes = payload_of(event);
  const std::span payload{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()};
  return fmt::format("{} {} {} {} {} {} {} {:02x}", event.key.time, event.key.depth, event.key.sender,
                     event.key.serial_and_kind, event.destination, event.incarnation, event.type,
                     fmt::join(payload, ""));
}

engine::Key any_key(Dice& dice, Time time) {
  return {time, static_cast<std::uint32_t>(dice.bits()), static_cast<LpId>(dice.bits()), dice.bits()};
}

void add_event(Dice& dice, comm::PacketWriter& packet, PacketContents& contents, engine::Account& account) {
  engine::Event event{};
  event.key = any_key(dice, dice.one_of({0.0, dice.uniform(), 1e300}));
  event.destination = kReceivingLps.first + static_cast<LpId>(dice.below(kReceivingLps.count));
  event.incarnation = static_cast<std::uint32_t>(dice.bits());
  event.type = static_cast<std::uint16_t>(dice.below(kWireTypes));
  std::vector<std::byte> payload(dice.below(2 * detail::kInlineEventBytes));
  for (std::byte& each : payload) each = static_cast<std::byte>(dice.bits());
  engine::set_payload(event, payload, account);
  engine::encode(packet, event);
  contents.events.push_back(spell_event(event));
  engine::release_payload(event, account);
}

/// The records are shuffled, and their times go on from the length of the text so far.
void add_output(Dice& dice, comm::PacketWriter& packet, PacketContents& contents) {
  std::vector<std::string> records;
  for (int left = dice.one_of({1, 3, 30}); left != 0; --left) {
    const std::string text = fmt::format("{},", dice.below(1000));
    const engine::OutputRecord record{any_key(dice, static_cast<Time>(contents.text.size())), 0, 0, text.size()};
    records.insert(records.begin() + static_cast<std::ptrdiff_t>(dice.below(records.size() + 1)),
                   std::string{reinterpret_cast<const char*>(&record), sizeof record} + text);
    contents.text += text;
  }
  const std::string all = fmt::format("{}", fmt::join(records, ""));
  std::memcpy(packet.add(0, engine::kOutputMessage, all.size()), all.data(), all.size());
}

/// A copy that ends at a page which cannot be read.
std::span<const std::byte> before_a_wall(std::span<const std::byte> bytes) {
  constexpr std::size_t kRoomBytes = std::size_t{1} << 20;
  static std::byte* const wall = [] {
    void* const room = mmap(nullptr, 2 * kRoomBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED || mprotect(room, kRoomBytes, PROT_READ | PROT_WRITE) != 0) fail_run("cannot map memory");
    return static_cast<std::byte*>(room) + kRoomBytes;
  }();
  std::ranges::copy(bytes, wall - bytes.size());
  return {wall - bytes.size(), wall};
}

PacketContents decode_packet(std::span<const std::byte> packet, engine::Account& account) {
  PacketContents contents;
  engine::OutputMerger merger;
  const engine::Partition partition{kReceivingLps.end(), {.rank = 2, .ranks = 3}};
  for (comm::PacketReader reader{before_a_wall(packet)}; !reader.done();) {
    const comm::Message message = reader.next();
    if (message.kind == engine::kEventMessage) {
      const engine::Event event = engine::decode_event(message, partition, kWireTypes, account);
      if (!kReceivingLps.contains(event.destination) || event.type >= kWireTypes || std::signbit(event.key.time) ||
          !std::isfinite(event.key.time)) {
        fail_run(fmt::format("this event was accepted: {}", spell_event(event)));
      }
      contents.events.push_back(spell_event(event));
      engine::release_payload(event, account);
    } else if (message.kind == engine::kOutputMessage) {
      merger.add({message.body.begin(), message.body.end()});
    } else {
      const engine::Token token = engine::decode_token(message);
      if (token.way > engine::Token::Way::down) fail_run("a token that goes nowhere was accepted");
      contents.rounds.push_back(token.round);
    }
  }
  merger.release(engine::kLastKey,
                 [&](const engine::OutputRecord& /*record*/, std::string_view text) { contents.text += text; });
  if (!merger.empty()) fail_run("text was accepted that can never be written");
  if (contents.text.size() > packet.size()) fail_run("more text was written than came");
  return contents;
}

}  // namespace

void try_wire(const Trial& trial) {
  Dice dice{trial.seed, 4};
  engine::MemoryBudget budget{UINT64_MAX};
  engine::Account account{budget};
  comm::PacketWriter packet;
  PacketContents contents;
  packet.begin(dice.bits());
  for (int left = dice.between(1, 6); left != 0; --left) {
    if (dice.chance(0.5)) {
      add_event(dice, packet, contents, account);
    } else if (dice.chance(0.5)) {
      add_output(dice, packet, contents);
    } else {
      engine::encode(packet, engine::Token{contents.rounds.emplace_back(dice.bits()), engine::Token::Way::down, {}});
    }
  }
  if (decode_packet(packet.bytes(), account) != contents) fail_run("a packet did not decode to what was encoded");

  for (int i = 0; i < 50; ++i) {
    std::vector<std::byte> bytes{packet.bytes().begin(), packet.bytes().end()};
    damage(dice, bytes);
    try {
      decode_packet(bytes, account);
      ++trial.coverage.counts[Coverage::accepted];
    } catch (const std::runtime_error&) {
      ++trial.coverage.counts[Coverage::refused];
    }
  }
  account.flush();
  if (budget.used() != 0) fail_run("a refused packet left a payload behind");
}

}  // namespace tw::simulated
