#include "engine/snapshot/part_file.hpp"

#include <cmath>
#include <fstream>

#include "engine/job/checksum.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/output_file.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

/// What a part holds of an event before its payload.
struct StoredEvent {
  static constexpr std::size_t kBytes = 32;

  Time time;
  std::uint32_t depth;
  LpId sender;
  std::uint64_t serial;
  LpId destination;
  std::uint32_t type;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time, depth, sender, serial, destination, type);
  }
};

class PartWriter {
 public:
  explicit PartWriter(const fs::path& path) : file_(path) {}

  template <class Value>
  void put(const Value& value) {
    encoded_.clear();
    encoder_(value);
    put_bytes(encoded_.bytes());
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
  detail::ByteSink encoded_;
  detail::Writer encoder_{encoded_};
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

  /// `bytes` is the length of the encoded value.
  template <class Value>
  Value get(std::size_t bytes) {
    Value value{};
    detail::Reader{get_bytes(bytes)}(value);
    return value;
  }
  /// Valid until the next call.
  std::span<const std::byte> get_sized() { return get_bytes(get<std::uint64_t>(sizeof(std::uint64_t))); }
  [[noreturn]] void damaged(std::string_view how) const {
    throw std::runtime_error(fmt::format("its file {} is damaged: {}", name_, how));
  }

 private:
  std::span<const std::byte> get_bytes(std::uint64_t count) {
    if (count > left_) damaged("it ends early");
    buffer_.resize(count);
    if (!file_.read(reinterpret_cast<char*>(buffer_.data()), static_cast<std::streamsize>(count)))
      damaged("it ends early");
    left_ -= count;
    return buffer_;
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
    const auto [time, depth, sender, serial, destination, type] = reader.get<StoredEvent>(StoredEvent::kBytes);
    Event event{{time, depth, sender, Key::pack(serial, Kind::event)}, destination, 0, 0, 0, {}};
    const std::span<const std::byte> payload = reader.get_sized();
    if (std::signbit(event.key.time) || !std::isfinite(event.key.time) || type >= types.size() ||
        event.destination >= lps.population().size())
      reader.damaged("an event is malformed");
    if (lps.partition().worker_of(event.destination) != worker.index()) continue;

    if (!types[type] || !lps.handles(event.destination, *types[type])) {
      throw std::runtime_error(
          fmt::format("it holds a {} for LP {}, which in this program has changed or is not handled",
                      manifest.event_types[type].name, event.destination));
    }
    event.type = *types[type];
    const EventType& ours = event_types()[event.type];
    const bool empty = ours.size == 1 && payload.empty();
    if (!ours.serialized && !empty && payload.size() != ours.size) reader.damaged("an event has the wrong size");
    set_payload(event, payload, worker.records().account);
    pending.push(event);
  }
}

/// Writes the pending events of the LPs in `ids`, and returns how many there were.
std::uint64_t write_events(PartWriter& writer, PendingSet& pending, IdRange ids) {
  std::uint64_t count = 0;
  std::exception_ptr unwritten;
  pending.for_each([&](const Event& event) {
    try {
      if (unwritten || !ids.contains(event.destination)) return;
      const Key& key = event.key;
      writer.put(StoredEvent{key.time, key.depth, key.sender, key.serial(), event.destination, event.type});
      writer.put_sized(payload_of(event));
      ++count;
    } catch (const std::runtime_error&) {
      unwritten = std::current_exception();
    }
  });
  if (unwritten) std::rethrow_exception(unwritten);
  return count;
}

}  // namespace

std::optional<Halt> write_parts(Worker& worker, const fs::path& folder, std::vector<Manifest::Part>& parts) {
  for (const IdRange& ids : worker.ids()) {
    Manifest::Part part{fmt::format("{}.bin", ids.first), ids.first, ids.count, 0, 0, 0};
    PartWriter writer{folder / part.file};
    part.events = write_events(writer, worker.tidy_pending(), ids);

    detail::ByteSink sink;
    const auto begin_lp = [&](LpId /*id*/, const LpRecord& lp) {
      sink.clear();
      detail::Writer{sink}(lp.random(), lp.serial());
    };
    const auto save = [&](void* object, const detail::LpType& type) { type.save(object, sink); };
    const auto end_lp = [&] { writer.put_sized(sink.bytes()); };
    if (std::optional<Halt> halt = worker.walker().visit({&ids, 1}, {begin_lp, save, end_lp})) return halt;
    writer.finish(part);
    parts.push_back(std::move(part));
  }
  return std::nullopt;
}

void read_parts(Worker& worker, const LpTable& lps, const fs::path& folder, const Manifest& manifest,
                const std::vector<std::optional<std::uint16_t>>& event_types) {
  auto part = manifest.parts.begin();
  std::optional<PartReader> reader;
  LpId next_in_part = 0;
  std::span<const std::byte> state;
  const auto find_state = [&](LpId id, const LpRecord& lp) {
    if (!reader || id - part->first_lp >= part->lps) {
      while (id - part->first_lp >= part->lps) ++part;
      reader.emplace(folder, *part);
      read_events(*reader, worker, lps, manifest, part->events, event_types);
      next_in_part = part->first_lp;
    }
    for (; next_in_part <= id; ++next_in_part) state = reader->get_sized();
    if (state.size() < LpRecord::kHeaderBytes) reader->damaged("an LP is cut short");
    detail::Reader{state}(lp.random(), lp.serial());
    state = state.subspan(LpRecord::kHeaderBytes);
  };
  const auto load = [&](void* object, const detail::LpType& type) {
    if (type.load(object, state) != 0) throw std::runtime_error("serialize() read less than was written");
  };
  if (const std::optional<Halt> halt = worker.walker().visit(worker.ids(), {find_state, load, [] {}})) {
    if (halt->cause == Halt::Cause::out_of_memory) throw std::bad_alloc();
    throw std::runtime_error(halt->message);
  }
}

}  // namespace tw::engine
