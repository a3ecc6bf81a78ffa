#include "engine/snapshot/part_file.hpp"

#include <cmath>
#include <fstream>
#include <map>

#include "engine/job/checksum.hpp"
#include "engine/job/packing.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/output_file.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

class PartWriter {
 public:
  /// Only counts the bytes.
  PartWriter() = default;
  PartWriter(const fs::path& path, std::uint64_t offset) : file_(std::in_place, path, offset) {}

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
    const bool measured = part.bytes != 0;
    if (file_) file_->sync();
    if (std::exchange(part.bytes, bytes_) != bytes_ && measured)
      throw std::runtime_error("an LP's serialize wrote other bytes the second time");
    part.checksum = checksum_.value();
  }

 private:
  [[gnu::noinline]] void put_bytes(std::span<const std::byte> bytes) {
    bytes_ += bytes.size();
    if (!file_) return;
    // In slices, since the file buffers all that it is given at once.
    constexpr std::size_t kSliceBytes = std::size_t{1} << 20;
    const std::string_view text{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    for (std::size_t at = 0; at < text.size(); at += kSliceBytes) file_->write(text.substr(at, kSliceBytes));
    checksum_.add(text);
  }

  std::optional<OutputFile> file_;
  std::uint64_t bytes_ = 0;
  Checksum checksum_;
  detail::ByteSink encoded_;
  detail::Writer encoder_{encoded_};
};

class PartReader {
 public:
  PartReader(const fs::path& folder, const Manifest::Part& part)
      : part_(part), file_(folder / part.file, std::ios::binary), left_(part.bytes) {
    if (!file_) throw std::runtime_error(fmt::format("its file {} is missing or unreadable", part.file));
    file_.seekg(static_cast<std::streamoff>(part.offset));
  }

  /// Reads the whole part, and throws if it is not as it was written.
  void verify() {
    const std::streampos place = file_.tellg();
    file_.seekg(static_cast<std::streamoff>(part_.offset));
    Checksum checksum;
    std::uint64_t bytes = 0;
    for (std::string block(std::size_t{1} << 16, '\0'); file_ && bytes < part_.bytes;) {
      file_.read(block.data(),
                 static_cast<std::streamsize>(std::min<std::uint64_t>(block.size(), part_.bytes - bytes)));
      checksum.add({block.data(), static_cast<std::size_t>(file_.gcount())});
      bytes += static_cast<std::uint64_t>(file_.gcount());
    }
    if (bytes != part_.bytes) damaged("it ends early");
    if (checksum.value() != part_.checksum) damaged("its checksum is wrong");
    file_.clear();
    file_.seekg(place);
  }

  /// The list at the start of the part. It is read before the part is verified, so that a worker can pass over a part
  /// that holds none of its LPs.
  std::vector<IdRange> get_ids(LpId lps) {
    constexpr std::size_t kRangeBytes = 8;
    const auto count = get<std::uint64_t>(sizeof(std::uint64_t));
    std::vector<IdRange> ranges;
    bool ascending = count <= left_ / kRangeBytes;
    for (LpId end = 0; ascending && ranges.size() < count; end = ranges.back().end()) {
      const IdRange range = ranges.emplace_back(get<IdRange>(kRangeBytes));
      ascending = range.first >= end && range.first < lps && range.count <= lps - range.first;
    }
    if (ascending && !ranges.empty()) return ranges;
    verify();
    damaged("its list of LPs is malformed");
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
    throw std::runtime_error(fmt::format("its file {} is damaged: {}", part_.file, how));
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

  const Manifest::Part& part_;
  std::ifstream file_;
  std::uint64_t left_;
  std::vector<std::byte> buffer_;
};

void read_events(PartReader& reader, Worker& worker, const LpTable& lps, const Manifest& manifest, std::uint64_t count,
                 const std::vector<std::optional<std::uint16_t>>& types) {
  PendingSet& pending = worker.tidy_pending();
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto stored = reader.get<StoredEvent>(StoredEvent::kBytes);
    const std::uint32_t type = stored.type;
    Event event = stored.event(0);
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

/// Returns how many there were.
std::uint64_t write_events(PartWriter& writer, PendingSet& pending) {
  std::exception_ptr unwritten;
  pending.for_each([&](const Event& event) {
    try {
      if (unwritten) return;
      writer.put(StoredEvent::of(event));
      writer.put_sized(payload_of(event));
    } catch (const std::runtime_error&) {
      unwritten = std::current_exception();
    }
  });
  if (unwritten) std::rethrow_exception(unwritten);
  return pending.size();
}

std::vector<IdRange> common_ids(std::span<const IdRange> some, std::span<const IdRange> others) {
  std::vector<IdRange> common;
  for (auto a = some.begin(), b = others.begin(); a != some.end() && b != others.end();
       ++(a->end() < b->end() ? a : b)) {
    const LpId first = std::max(a->first, b->first);
    const LpId end = std::min(a->end(), b->end());
    if (first < end) common.push_back({first, end - first});
  }
  return common;
}

/// Loads the LPs of `wanted` from a file that holds those of `held`.
void read_lps(PartReader& reader, Worker& worker, std::span<const IdRange> held, std::span<const IdRange> wanted,
              const LoadChanges& changes) {
  auto range = held.begin();
  LpId next = range->first;
  const auto state_of = [&](LpId lp) {
    std::span<const std::byte> state;
    for (bool found = false; !found; found = next++ == lp) {
      while (next == range->end()) next = (++range)->first;
      state = reader.get_sized();
    }
    if (state.size() < LpRecord::kHeaderBytes) reader.damaged("an LP is cut short");
    return state;
  };
  if (const std::optional<Halt> halt = load_lps(worker, wanted, state_of, changes)) {
    if (halt->cause == Halt::Cause::out_of_memory) throw std::bad_alloc();
    throw std::runtime_error(halt->message);
  }
}

std::optional<Halt> write_to(PartWriter& writer, Worker& worker, Manifest::Part& part) {
  const std::vector<IdRange>& ids = worker.ids();
  part.first_lp = ids.front().first;
  part.lps = count_ids(ids);
  writer.put(ids);
  part.events = write_events(writer, worker.tidy_pending());
  std::optional<Halt> halt =
      save_lps(worker, ids, [&](LpId /*lp*/, std::span<const std::byte> state) { writer.put_sized(state); });
  if (!halt) writer.finish(part);
  return halt;
}

}  // namespace

std::optional<Halt> measure_part(Worker& worker, Manifest::Part& part) {
  PartWriter writer;
  return write_to(writer, worker, part);
}

std::optional<Halt> write_part(Worker& worker, const fs::path& folder, Manifest::Part& part) {
  PartWriter writer{folder / part.file, part.offset};
  return write_to(writer, worker, part);
}

void check_files(const fs::path& folder, std::span<const Manifest::Part> parts) {
  std::map<std::string, std::uint64_t> lengths;
  for (const Manifest::Part& part : parts) {
    const std::uint64_t end = part.offset + std::min(part.bytes, UINT64_MAX - part.offset);
    lengths[part.file] = std::max(lengths[part.file], end);
  }
  for (const auto& [file, length] : lengths) {
    std::error_code error;
    const std::uint64_t found = fs::file_size(folder / file, error);
    if (error) throw std::runtime_error(fmt::format("its file {} is missing or unreadable", file));
    if (found != length)
      throw std::runtime_error(fmt::format("its file {} is damaged: it has {} bytes, not {}", file, found, length));
  }
}

std::vector<IdRange> ids_in_part(const fs::path& folder, const Manifest& manifest, const Manifest::Part& part,
                                 LpId lps) {
  return manifest.lists_ids() ? PartReader{folder, part}.get_ids(lps) : std::vector{IdRange{part.first_lp, part.lps}};
}

void read_parts(Worker& worker, const LpTable& lps, const fs::path& folder, const Manifest& manifest,
                const std::vector<std::optional<std::uint16_t>>& event_types, const LoadChanges& changes) {
  std::vector<IdRange> loaded;
  for (const Manifest::Part& part : manifest.parts) {
    if (worker.ids().empty() || part.first_lp >= worker.ids().back().end()) continue;
    std::optional<PartReader> reader;
    const std::vector<IdRange> held = manifest.lists_ids()
                                          ? reader.emplace(folder, part).get_ids(lps.population().size())
                                          : std::vector{IdRange{part.first_lp, part.lps}};
    const std::vector<IdRange> wanted = common_ids(held, worker.ids());
    if (wanted.empty()) continue;
    if (!reader) reader.emplace(folder, part);
    reader->verify();
    read_events(*reader, worker, lps, manifest, part.events, event_types);
    read_lps(*reader, worker, held, wanted, changes);
    loaded.insert(loaded.end(), wanted.begin(), wanted.end());
  }

  std::ranges::sort(loaded, {}, &IdRange::first);
  const auto overlap = [](const IdRange& a, const IdRange& b) { return a.end() > b.first; };
  if (count_ids(loaded) == count_ids(worker.ids()) && std::ranges::adjacent_find(loaded, overlap) == loaded.end())
    return;
  for (const Manifest::Part& part : manifest.parts) PartReader{folder, part}.verify();
  throw std::runtime_error("its parts do not hold every LP once");
}

}  // namespace tw::engine
