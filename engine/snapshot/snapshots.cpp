#include "engine/snapshot/snapshots.hpp"

#include <fstream>
#include <map>
#include <random>
#include <set>
#include <tw/detail/process_support.hpp>

#include "engine/host/sizes.hpp"
#include "engine/job/checksum.hpp"
#include "engine/job/exit_status.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/output/output_file.hpp"
#include "engine/snapshot/part_file.hpp"

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartsPrefix = "tw-parts-";
constexpr const char* kCannotSave = "cannot save a snapshot: ";
/// A parallel file system bears few files better than many. Beyond this, neighbouring ranks share one.
constexpr int kMostFiles = 256;
/// Two hosts must not write to one page of a file, which each would cache whole.
constexpr std::uint64_t kLargestPageBytes = std::uint64_t{64} << 10;

Error attempt(int status, const std::string& prefix, const std::function<void()>& task) {
  try {
    task();
  } catch (const std::runtime_error& error) {
    return {status, prefix + error.what()};
  } catch (const std::bad_alloc&) {
    return {kStatusNoResource, prefix + "out of memory (see --memory-limit)"};
  }
  return {};
}

Manifest::EventType stored_form(const EventType& type) {
  return {readable_name(*type.type), type.serialized ? 0 : type.size};
}

/// The numbers of the event types that some LP handles.
std::set<std::uint16_t> handled_types(const detail::Population& population) {
  std::set<std::uint16_t> handled;
  for (const detail::LpType& type : population.types()) {
    for (const auto& handler : type.handlers) handled.insert(handler.event_type);
  }
  return handled;
}

/// Those of the snapshot before, and of any that was cut short. Parts that another run is reading stay until a later
/// save.
void remove_other_parts(const fs::path& folder, const std::string& kept) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, ignored}) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(kPartsPrefix) || name == kept) continue;
    const FolderLock lock{entry.path(), FolderLock::Use::write};
    if (!lock.refused()) fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace

Error Snapshots::on_rank_0(int status, const std::string& prefix, const std::function<void()>& task) {
  return first_error(job_.cluster, job_.cluster.rank() == 0 ? attempt(status, prefix, task) : Error{});
}

Error Snapshots::on_workers(WorkerSet& workers, int status, const std::string& prefix,
                            const std::function<void(Worker&)>& task) {
  const std::vector<Error> errors =
      workers.collect<Error>([&](Worker& worker) { return attempt(status, prefix, [&] { task(worker); }); });
  const auto first = std::ranges::find_if(errors, [](const Error& each) { return each.status != 0; });
  return first_error(job_.cluster, first != errors.end() ? *first : Error{});
}

std::string Snapshots::refusal() const {
  return fmt::format("cannot resume from {}: ", job_.settings.resume_dir.string());
}

std::vector<Fact> Snapshots::identity() const {
  std::vector<Fact> facts = job_.identity;
  facts.push_back({"the seed", fmt::format("{}", job_.settings.seed)});
  facts.push_back({"the warm-up", fmt::format("{}", job_.settings.warmup)});
  facts.push_back({"the number of LPs", fmt::format("{}", job_.population.size())});
  facts.push_back({"the hash of the LPs' types", fmt::format("{:016x}", hash_of_lp_types(job_.population))});
  return facts;
}

void Snapshots::check_model() const {
  for (const detail::LpType& type : job_.population.types()) {
    if (type.save != nullptr) continue;
    const std::string processes = fmt::format(". This program uses processes, and {}", detail::kNoSnapshotOfProcesses);
    throw std::runtime_error(fmt::format("snapshots need every LP type to have cereal's serialize, and {} has none{}",
                                         readable_name(*type.type), detail::process_hooks != nullptr ? processes : ""));
  }
  std::set<std::string> names;
  for (const std::uint16_t type : handled_types(job_.population)) {
    const std::string name = stored_form(event_types()[type]).name;
    if (!names.insert(name).second)
      throw std::runtime_error(fmt::format("snapshots tell event types apart by name, and two are named {}", name));
  }
}

void Snapshots::check_resumed() const {
  std::map<std::string, std::string> saved;
  for (const Fact& fact : resumed_.identity) saved[fact.what] = fact.value;
  for (const Fact& fact : identity()) {
    const auto then = saved.extract(Manifest::as_stored(fact.what));
    if (then ? then.mapped() == Manifest::as_stored(fact.value) : fact.may_be_new) continue;
    throw std::runtime_error(fmt::format("{} was {} in the saved run, and is now '{}'", fact.what,
                                         then ? fmt::format("'{}'", then.mapped()) : "unknown", fact.value));
  }
  if (!saved.empty())
    throw std::runtime_error(fmt::format("the saved run had {}, and this one has not", saved.begin()->first));

  if (resumed_.totals.committed != 0 && job_.settings.end_time <= resumed_.totals.last_time) {
    throw std::runtime_error(fmt::format("it was saved at time {}, which is not before the end time {}",
                                         resumed_.totals.last_time, job_.settings.end_time));
  }
  std::uint64_t next = 0;
  for (const Manifest::Part& part : resumed_.parts) {
    next = resumed_.lists_ids() || part.first_lp == next ? next + part.lps : UINT64_MAX;
  }
  if (next != job_.population.size()) throw std::runtime_error("its parts do not hold every LP once");
  if (job_.keep_rows && resumed_.tables.size() != job_.tables) {
    throw std::runtime_error("the saved run had no --out, so the earlier rows of its tables were not kept");
  }
}

std::string Snapshots::open_manifest() {
  const fs::path path = job_.settings.resume_dir / Manifest::kFileName;
  for (std::string earlier;;) {
    std::ifstream file{path, std::ios::binary};
    if (!file || !fs::is_regular_file(path)) throw std::runtime_error("it holds no readable snapshot.json");
    std::string text{std::istreambuf_iterator<char>{file}, {}};
    const fs::path parts = job_.settings.resume_dir / Manifest::parse(text).folder;
    parts_lock_.emplace(parts, FolderLock::Use::read);
    // Parts that are gone have just been replaced, unless the manifest is still the same. Loading then reports them.
    if (fs::exists(parts) || text == earlier) return text;
    earlier = std::move(text);
  }
}

Error Snapshots::prepare() {
  const Settings& settings = job_.settings;
  if (settings.snapshot_dir.empty() && settings.resume_dir.empty()) return {};
  if (Error error = attempt(kStatusBadInput, "", [&] { check_model(); })) return error;

  if (!settings.resume_dir.empty()) {
    std::string without_parts;
    const auto check = [&] {
      resumed_ = Manifest::parse(open_manifest());
      check_resumed();
      std::vector<Manifest::Part> parts = std::exchange(resumed_.parts, {});
      without_parts = resumed_.text();
      resumed_.parts = std::move(parts);
    };
    if (Error error = on_rank_0(kStatusBadInput, refusal(), check)) return error;
    without_parts = from_rank_0(job_.cluster, without_parts);
    if (job_.cluster.rank() != 0) resumed_ = Manifest::parse(without_parts);
  }
  if (settings.snapshot_dir.empty()) return {};
  return on_rank_0(kStatusBadInput, "cannot save snapshots: ", [&] {
    fs::create_directories(settings.snapshot_dir);
    OutputFile::check(settings.snapshot_dir / Manifest::kFileName);
  });
}

// No rank can afford to look into every part, so each looks into its share, and tells the ranks whose LPs it finds.
Error Snapshots::deal_parts(const Partition& partition, const fs::path& folder) {
  if (Error error = on_rank_0(kStatusBadInput, refusal(), [&] { check_files(folder, resumed_.parts); })) return error;
  std::vector<comm::Parcel> parcels;
  for (const Manifest::Part& part : std::exchange(resumed_.parts, {}))
    parcels.push_back({static_cast<int>(std::ssize(parcels) % job_.cluster.size()), pack(part)});
  const std::vector<comm::Bytes> share = job_.cluster.exchange(std::exchange(parcels, {}));

  const auto find_owners = [&] {
    for (const comm::Bytes& part : share) {
      std::set<int> owners;
      for_each_id(ids_in_part(folder, resumed_, unpack<Manifest::Part>(part), job_.population.size()),
                  [&](LpId lp) { owners.insert(partition.rank_of(lp)); });
      for (const int owner : owners) parcels.push_back({owner, part});
    }
  };
  if (Error error = first_error(job_.cluster, attempt(kStatusBadInput, refusal(), find_owners))) return error;
  for (const comm::Bytes& part : job_.cluster.exchange(std::move(parcels)))
    resumed_.parts.push_back(unpack<Manifest::Part>(part));
  return {};
}

Error Snapshots::load(const LpTable& lps, WorkerSet& workers) {
  std::vector<std::optional<std::uint16_t>> types(resumed_.event_types.size());
  for (const std::uint16_t type : handled_types(job_.population)) {
    const Manifest::EventType ours = stored_form(event_types()[type]);
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (resumed_.event_types[i].name == ours.name && resumed_.event_types[i].size == ours.size) types[i] = type;
    }
  }
  const fs::path folder = job_.settings.resume_dir / resumed_.folder;
  if (Error error = deal_parts(lps.partition(), folder)) return error;
  const auto read = [&](Worker& worker) { read_parts(worker, lps, folder, resumed_, types); };
  if (Error error = on_workers(workers, kStatusBadInput, refusal(), read)) return error;
  parts_lock_.reset();
  // Last, so that a snapshot that is refused harms no table.
  return on_rank_0(kStatusBadInput, refusal(), [&] {
    for (TableMark& table : resumed_.tables) table.path = (job_.settings.resume_dir / table.path).string();
    if (job_.keep_rows) job_.sink.continue_tables(resumed_.tables);
  });
}

Error Snapshots::write_parts(WorkerSet& workers, const fs::path& folder, std::vector<Manifest::Part>& parts) {
  const auto on_each_part = [&](const std::function<std::optional<Halt>(Worker&, Manifest::Part&)>& task) {
    std::vector<std::optional<Halt>> halts(workers.size());
    const Error error = on_workers(workers, kStatusNoResource, kCannotSave, [&](Worker& worker) {
      const auto index = static_cast<std::size_t>(worker.index());
      if (!worker.ids().empty()) halts[index] = task(worker, parts[index]);
    });
    const auto halt = std::ranges::find_if(halts, [](const std::optional<Halt>& each) { return each.has_value(); });
    if (error) return Error{error};
    return first_error(job_.cluster,
                       halt != halts.end() ? Error{kStatusModelFault, kCannotSave + (*halt)->message} : Error{});
  };

  int ranks_per_file = 1;
  while (job_.cluster.size() > kMostFiles * ranks_per_file) ranks_per_file *= comm::Group::kRadix;
  parts.assign(workers.size(), {fmt::format("{}.bin", job_.cluster.rank() / ranks_per_file), 0, 0, 0, 0, 0});
  // All write at once, so each must know where its part begins.
  if (ranks_per_file > 1 || job_.settings.threads > 1) {
    if (Error error = on_each_part(measure_part)) return error;
    std::uint64_t bytes = 0;
    for (Manifest::Part& part : parts) part.offset = std::exchange(bytes, bytes + part.bytes);
    const std::int64_t start =
        job_.cluster.sum_before(static_cast<std::int64_t>(round_up(bytes, kLargestPageBytes)), ranks_per_file);
    for (Manifest::Part& part : parts) part.offset += static_cast<std::uint64_t>(start);
  }
  return on_each_part([&](Worker& worker, Manifest::Part& part) { return write_part(worker, folder, part); });
}

Error Snapshots::save(WorkerSet& workers) {
  const fs::path& root = job_.settings.snapshot_dir;
  Manifest manifest;
  manifest.folder = from_rank_0(job_.cluster, fmt::format("{}{:08x}", kPartsPrefix, std::random_device{}()));
  const fs::path folder = root / manifest.folder;
  Error error = on_rank_0(kStatusNoResource, kCannotSave, [&] {
    if (!fs::create_directory(folder)) throw std::runtime_error(folder.string() + " exists");
  });
  if (error) return error;

  std::vector<Manifest::Part> parts;
  error = write_parts(workers, folder, parts);

  const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  std::erase_if(parts, [](const Manifest::Part& part) { return part.lps == 0; });
  manifest.parts = combine_on_rank_0(job_.cluster, parts, append);
  std::ranges::sort(manifest.parts, {}, &Manifest::Part::first_lp);
  manifest.totals = combine_on_rank_0(job_.cluster, workers.totals(),
                                      [](CommittedTotals& all, const CommittedTotals& more) { all.merge(more); });
  manifest.totals.merge(resumed());

  bool replaced = false;
  const auto publish = [&] {
    manifest.identity = identity();
    for (const EventType& type : event_types()) manifest.event_types.push_back(stored_form(type));
    manifest.tables = job_.sink.mark_tables();
    // Relative, so that a run's folders can be moved together.
    for (TableMark& table : manifest.tables) table.path = fs::relative(table.path, root).string();
    sync_folder(folder);
    // Written among the parts, so that a kill leaves nothing that the next snapshot does not remove.
    OutputFile file{folder / Manifest::kFileName};
    file.write(manifest.text());
    file.sync();
    file.publish();
    sync_folder(root);
    fs::rename(folder / Manifest::kFileName, root / Manifest::kFileName);
    replaced = true;
    sync_folder(root);
    remove_other_parts(root, manifest.folder);
  };
  if (!error) error = on_rank_0(kStatusNoResource, kCannotSave, publish);
  if (std::error_code ignored; job_.cluster.rank() == 0 && !replaced) fs::remove_all(folder, ignored);
  has_saved_ = has_saved_ || !error;
  return error;
}

}  // namespace tw::engine
