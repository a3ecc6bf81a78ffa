#include "engine/app/placement_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "engine/app/engine_options.hpp"
#include "engine/job/job.hpp"
#include "text/decode.hpp"

namespace tw::engine {
namespace {

using JsonValue = nlohmann::json;

constexpr std::uint64_t kPlacementFormat = 1;
/// Room for each LP to be a range by itself, indented and in UTF-32. The limit keeps a wrong file out of memory.
constexpr std::size_t kMostBytesPerLp = 256;
constexpr std::size_t kMostBytesPerRank = std::size_t{1} << 20;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> reason, Args&&... args) {
  throw std::runtime_error(fmt::format(reason, std::forward<Args>(args)...));
}

std::string quote(std::string_view text) {
  return JsonValue(text).dump(-1, ' ', false, JsonValue::error_handler_t::replace);
}

std::string types_hash(const PlacedRun& run) { return fmt::format("{:016x}", hash_of_lp_types(run.population)); }

std::string read_text(const std::filesystem::path& path, std::size_t most_bytes) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes;
  for (std::string block(std::size_t{1} << 16, '\0'); file;) {
    file.read(block.data(), std::ssize(block));
    bytes.append(block, 0, static_cast<std::size_t>(file.gcount()));
    if (bytes.size() > most_bytes) refuse("it is too long to be a placement of this model");
  }
  if (!file.eof()) refuse("{}", std::generic_category().message(errno));
  text::Decoded decoded = text::decode(std::move(bytes), text::OtherBytes::windows_1252);
  if (!decoded.error.empty()) refuse("it is {}", decoded.error);
  return std::move(decoded.text);
}

JsonValue parse(const std::string& text) try {
  // The parser would take a zero byte for the end of the file.
  if (text.find('\0') != std::string::npos) refuse("it is damaged: it holds a zero byte");
  std::set<std::string> keys;
  return JsonValue::parse(text, [&](int depth, JsonValue::parse_event_t event, const JsonValue& value) {
    if (depth == 1 && event == JsonValue::parse_event_t::key && !keys.insert(value.get<std::string>()).second) {
      refuse("it is damaged: {} is given twice", value.dump());
    }
    return true;
  });
} catch (const JsonValue::exception& error) {
  const std::string_view message = error.what();
  refuse("it is damaged: {:.200}", message.substr(message.find(' ') + 1));
}

const JsonValue& field(const JsonValue& document, const char* key, JsonValue::value_t type,
                       std::string_view description) {
  const auto found = document.find(key);
  if (found == document.end()) refuse("it is not a placement file: '{}' is missing", key);
  if (found->type() != type) refuse("it is damaged: '{}' should be {}", key, description);
  return *found;
}

std::uint64_t number(const JsonValue& document, const char* key) {
  return field(document, key, JsonValue::value_t::number_unsigned, "a whole number").get<std::uint64_t>();
}

/// Returns the file's number of threads.
int check_header(const JsonValue& document, const PlacedRun& run) {
  if (const std::uint64_t format = number(document, "format"); format != kPlacementFormat) {
    refuse("it has format {}, and this release reads format {}", format, kPlacementFormat);
  }
  const auto same_number = [&](const char* key, std::string_view noun, std::uint64_t ours) {
    if (const std::uint64_t theirs = number(document, key); theirs != ours) {
      refuse("its number of {} is {}, and this run's is {}", noun, theirs, ours);
    }
  };
  if (const std::string model = field(document, "model", JsonValue::value_t::string, "text").dump();
      model != quote(run.model)) {
    refuse("it is for the model {:.200}, and this is {}", model, quote(run.model));
  }
  same_number("lps", "LPs", run.population.size());
  if (field(document, "lp_types", JsonValue::value_t::string, "text") != types_hash(run)) {
    refuse("its LPs have other types than this run's");
  }
  same_number("ranks", "ranks", static_cast<std::uint64_t>(run.ranks));
  if (run.threads != 0) same_number("threads", "threads", static_cast<std::uint64_t>(run.threads));
  const std::uint64_t threads = number(document, "threads");
  if (threads < 1 || threads > EngineOptions::kMaxThreads) {
    refuse("it is damaged: 'threads' should be from 1 to {}", EngineOptions::kMaxThreads);
  }
  return static_cast<int>(threads);
}

std::vector<IdRange> read_ranges(const JsonValue& list, std::size_t worker, LpId lps) {
  if (!list.is_array() || list.size() % 2 != 0 || !std::ranges::all_of(list, &JsonValue::is_number_unsigned)) {
    refuse("it is damaged: workers[{}] should list a first id and a count for each range", worker);
  }
  std::vector<IdRange> ranges;
  for (std::size_t at = 0; at < list.size(); at += 2) {
    const auto first = list[at].get<std::uint64_t>();
    const auto count = list[at + 1].get<std::uint64_t>();
    if (count == 0) refuse("it is damaged: workers[{}] has a range of no LPs", worker);
    if (first >= lps || count > lps - first) {
      refuse("it places LP {}, and the model has {} LPs", std::max<std::uint64_t>(first, lps), lps);
    }
    ranges.push_back({static_cast<LpId>(first), static_cast<LpId>(count)});
  }
  std::ranges::sort(ranges, {}, &IdRange::first);
  return ranges;
}

void check_each_lp_is_placed_once(const IdsByWorker& ids, LpId lps) {
  std::vector<bool> placed(lps);
  for (const std::vector<IdRange>& ranges : ids) {
    for_each_id(ranges, [&](LpId lp) {
      if (placed[lp]) refuse("it places LP {} twice", lp);
      placed[lp] = true;
    });
  }
  if (const auto missing = std::find(placed.begin(), placed.end(), false); missing != placed.end()) {
    refuse("it does not place LP {}", missing - placed.begin());
  }
}

void check_groups_are_whole(const Placement& placement, std::span<const std::uint32_t> group_of_lp) {
  constexpr LpId kNone = UINT32_MAX;
  std::vector<LpId> first_of_group(group_of_lp.size(), kNone);
  for (LpId lp = 0; lp < group_of_lp.size(); ++lp) {
    LpId& first = first_of_group[group_of_lp[lp]];
    first = std::min(first, lp);
    if (placement.worker_of(first) != placement.worker_of(lp)) {
      refuse("it parts LPs {} and {}, which the model's group_by keeps together", first, lp);
    }
  }
}

/// A unit always moves whole, so a longer one could take part of a `group_by` group to another worker.
Placement with_a_unit_for_each_lp(const Placement& placement, LpId lps) {
  Placement fine;
  for (LpId lp = 0; lp < lps; ++lp) fine.worker_of_unit.push_back(placement.worker_of(lp));
  return fine;
}

}  // namespace

std::string placement_text(const PlacedRun& run, const IdsByWorker& ids) {
  std::string text = fmt::format(
      "{{\n  \"format\": {},\n  \"model\": {},\n  \"lps\": {},\n  \"lp_types\": \"{}\",\n  \"ranks\": {},\n"
      "  \"threads\": {},\n  \"workers\": [",
      kPlacementFormat, quote(run.model), run.population.size(), types_hash(run), run.ranks, run.threads);
  for (const std::vector<IdRange>& ranges : ids) {
    text += &ranges == ids.data() ? "\n    [" : ",\n    [";
    for (const IdRange& range : ranges) {
      fmt::format_to(std::back_inserter(text), "{}{},{}", &range == ranges.data() ? "" : ", ", range.first,
                     range.count);
    }
    text += ']';
  }
  return text + "\n  ]\n}\n";
}

GivenPlacement read_placement(const std::filesystem::path& file, const PlacedRun& run) try {
  const LpId lps = run.population.size();
  const auto ranks = static_cast<std::size_t>(run.ranks);
  const JsonValue document = parse(read_text(file, kMostBytesPerLp * lps + kMostBytesPerRank * ranks));
  const int threads = check_header(document, run);

  const JsonValue& workers = field(document, "workers", JsonValue::value_t::array, "a list");
  if (const std::size_t expected = ranks * static_cast<std::size_t>(threads); workers.size() != expected) {
    refuse("it is damaged: 'workers' should have {} lists, and has {}", expected, workers.size());
  }
  IdsByWorker ids;
  for (const JsonValue& list : workers) ids.push_back(read_ranges(list, ids.size(), lps));
  check_each_lp_is_placed_once(ids, lps);
  GivenPlacement given{threads, placement_of(ids, lps)};
  if (const std::vector<std::uint32_t>& groups = run.population.hinted_groups(); !groups.empty()) {
    check_groups_are_whole(given.placement, groups);
    given.placement = with_a_unit_for_each_lp(given.placement, lps);
  }
  return given;
} catch (const std::runtime_error& error) {
  throw InputError(fmt::format("cannot use the placement {}: {}", file.string(), error.what()));
}

}  // namespace tw::engine
