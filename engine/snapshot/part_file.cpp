#include "engine/snapshot/part_file.hpp"

#include <cmath>
#include <fstream>

#include "engine/job/checksum.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/output_file.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

class PartWriter {
 public:
  explicit PartWriter(const fs::path& path) : file_(path) {}

  template <class... Values>
  void put(const Values&... values) {
    std::array<std::byte, (sizeof(Values) + ...)> packed{};
    std::byte* next = packed.data();
    ((std::memcpy(next, &values, sizeof values), next += sizeof values), ...);
    put_bytes(packed);
  }
  void put_sized(std::span<const std::byte> bytes) {
    put(std::uint64_t{bytes.size()});
    put_bytes(bytes);
  }
  void finish(Manifest::Part& part) {
    file_.sync();
    file_.publish();
    part.bytes = file_.length();
    part.checksum = checksum_.value();
  }

 private:
  [[gnu::noinline]] void put_bytes(std::span<const std::byte> bytes) {
    // In slices, since the file buffers all that it is given at once.
    constexpr std::size_t kSliceBytes = std::size_t{1} << 20;
    const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    for (std::size_t at = 0; at < text.size(); at += kSliceBytes) file_.write(text.substr(at, kSliceBytes));
    checksum_.add(text);
  }

  OutputFile file_;
  Checksum checksum_;
};

/// Checks the whole file before it gives any of it.
class PartReader {
 public:
  PartReader(const fs::path& folder, const Manifest::Part& part)
      : name_(part.file), file_(folder / part.file, std::ios::binary), left_(part.bytes) {
    if (!file_) throw std::runtime_error(fmt::format("its file {} is missing or unreadable", name_));
    Checksum checksum;
    std::uint64_t bytes = 0;
    for (std::string block(std::size_t{1} << 16, '\0'); file_;) {
      file_.read(block.data(), static_cast<std::streamsize>(block.size()));
      checksum.add({block.data(), static_cast<std::size_t>(file_.gcount())});
      bytes += static_cast<std::uint64_t>(file_.gcount());
    }
    if (bytes != part.bytes) damaged(fmt::format("it has {} bytes, not {}", bytes, part.bytes));
    if (checksum.value() != part.checksum) damaged("its checksum is wrong");
    file_.clear();
    file_.seekg(0);
  }

  template <class... Values>
  void get(Values&... values) {
    (get_bytes(&values, sizeof values), ...);
  }
  /// Valid until the next call.
  std::span<const std::byte> get_sized() {
    std::uint64_t size = 0;
    get(size);
    if (size > left_) damaged("it ends early");
    buffer_.resize(size);
    get_bytes(buffer_.data(), size);
    return buffer_;
  }
  [[noreturn]] void damaged(std::string_view how) const {
    throw std::runtime_error(fmt::format("its file {} is damaged: {}", name_, how));
  }

 private:
  void get_bytes(void* to, std::size_t count) {
    if (count > left_ || !file_.read(static_cast<char*>(to), static_cast<std::streamsize>(count)))
      damaged("it ends early");
    left_ -= count;
  }

  std::string name_;
  std::ifstream file_;
  std::uint64_t left_;
  std::vector<std::byte> buffer_;
};

void read_events(PartReader& reader, Worker& worker, const LpTable& lps, const Manifest& manifest, std::uint64_t count,
                 const std::vector<std::optional<std::uint16_t>>& types) {
  PendingSet& pending = worker.tidy_pending();
  for (std::uint64_t i = 0; i < count; ++i) {
    Event event{};
    std::uint64_t serial = 0;
    std::uint32_t type = 0;
    reader.get(event.key.time, event.key.depth, event.key.sender, serial, event.destination, type);
    event.key.serial_and_kind = Key::pack(serial, Kind::event);
    const std::span<const std::byte> payload = reader.get_sized();
    if (std::signbit(event.key.time) || !std::isfinite(event.key.time) || type >= types.size() ||
        event.destination >= lps.population().size())
      reader.damaged("an event is malformed");
    if (!worker.ids().contains(event.destination)) continue;

    if (!types[type] || !lps.handles(event.destination, *types[type])) {
      throw std::runtime_error(
          fmt::format("it holds a {} for LP {}, which in this program has changed or is not handled",
                      manifest.event_types[type].name, event.destination));
    }
    event.type = *types[type];
    const EventType& ours = event_types()[event.type];
    const bool empty = ours.size == 1 && payload.empty();
    if (!ours.serialized && !empty && payload.size() != ours.size) reader.damaged("an event has the wrong size");
    set_payload(event, payload, worker.account());
    pending.push(event);
  }
}

}  // namespace

Manifest::Part write_part(Worker& worker, const fs::path& path, std::optional<Halt>& halt) {
  PartWriter writer{path};
  PendingSet& pending = worker.tidy_pending();
  Manifest::Part part{path.filename().string(), worker.ids().first, worker.ids().count, pending.size(), 0, 0};
  std::exception_ptr unwritten;
  pending.drain([&](const Event& event) {
    pending.push(event);
    try {
      if (unwritten) return;
      writer.put(event.key.time, event.key.depth, event.key.sender, event.key.serial(), event.destination,
                 std::uint32_t{event.type});
      writer.put_sized(payload_of(event));
    } catch (const std::runtime_error&) {
      unwritten = std::current_exception();
    }
  });
  if (unwritten) std::rethrow_exception(unwritten);

  detail::ByteSink sink;
  halt = worker.visit({
      .before =
          [&](LpId, const LpRecord& lp) {
            sink.clear();
            detail::Writer{sink}(lp.random(), lp.serial());
          },
      .as_lp = [&](void* object, const detail::LpType& type) { type.save(object, sink); },
      .after = [&] { writer.put_sized(sink.bytes()); },
  });
  if (!halt) writer.finish(part);
  return part;
}

void read_parts(Worker& worker, const LpTable& lps, const fs::path& folder, const Manifest& manifest,
                const std::vector<std::optional<std::uint16_t>>& event_types) {
  auto part = manifest.parts.begin();
  std::optional<PartReader> reader;
  std::span<const std::byte> state;
  const auto find_state = [&](LpId id, const LpRecord& lp) {
    if (!reader || id - part->first_lp >= part->lps) {
      while (id - part->first_lp >= part->lps) ++part;
      reader.emplace(folder, *part);
      read_events(*reader, worker, lps, manifest, part->events, event_types);
      for (LpId skipped = part->first_lp; skipped != id; ++skipped) reader->get_sized();
    }
    state = reader->get_sized();
    if (state.size() < LpRecord::kHeaderBytes) reader->damaged("an LP is cut short");
    detail::Reader{state}(lp.random(), lp.serial());
    state = state.subspan(LpRecord::kHeaderBytes);
  };
  const auto load = [&](void* object, const detail::LpType& type) {
    if (type.load(object, state) != 0) throw std::runtime_error("serialize() read less than was written");
  };
  if (const std::optional<Halt> halt = worker.visit({.before = find_state, .as_lp = load, .after = [] {}})) {
    if (halt->cause == Halt::Cause::out_of_memory) throw std::bad_alloc();
    throw std::runtime_error(halt->message);
  }
}

}  // namespace tw::engine
