// snapshot.json: what a snapshot is of, and which files hold it. docs/snapshots.md gives the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/job/branch.hpp"
#include "engine/job/job.hpp"
#include "engine/output/committed_totals.hpp"

namespace tw::engine {

struct Manifest {
  /// In the first format each part is a file, and holds consecutive ids. In the second, parts share files and list
  /// their ids.
  static constexpr int kConsecutiveFormat = 1;
  static constexpr int kListingFormat = 2;
  static constexpr const char* kFileName = "snapshot.json";

  struct EventType {
    std::string name;
    /// Of a plain event; 0 for one that has `serialize`.
    std::uint64_t size;
  };

  /// The LPs of one worker, and their pending events.
  struct Part {
    std::string file;
    LpId first_lp;
    LpId lps;
    std::uint64_t events;
    std::uint64_t bytes;
    std::uint64_t checksum;
    /// Where it begins in its file.
    std::uint64_t offset = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(file, first_lp, lps, events, bytes, checksum, offset);
    }
  };

  int format = kListingFormat;
  std::vector<Fact> identity;
  std::vector<EventType> event_types;
  /// Holds the parts; beside the manifest.
  std::string folder;
  /// In the order of their first ids, and covering every LP.
  std::vector<Part> parts;
  CommittedTotals totals;
  std::vector<TableMark> tables;
  /// Only with `--snapshot-at`: every event before this time has run, and no other.
  std::optional<Time> saved_at;
  std::optional<Branch> branch;

  [[nodiscard]] Time time() const { return saved_at.value_or(totals.last_time); }
  [[nodiscard]] bool lists_ids() const { return format == kListingFormat; }
  [[nodiscard]] std::string text() const;
  /// Throws std::runtime_error with the reason.
  static Manifest parse(std::string_view text);
  /// `text` as it reads after it has been through a manifest, which holds only UTF-8.
  static std::string as_stored(const std::string& text);
};

}  // namespace tw::engine
