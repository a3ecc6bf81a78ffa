#include "engine/run/spooled_output.hpp"

#include <algorithm>

#include "engine/job/exit_status.hpp"

namespace tw::engine {
namespace {

/// What the rank with the least key may send in one round, and what all the others may send together.
constexpr std::size_t kRoundBytes = 2 * OutputRecord::kMaxTextBytes;

/// The least key that has yet to be read from a spool, on one rank or on several.
struct Frontier {
  Key key;
  Error error;

  void merge(const Frontier& other) {
    lower(key, other.key);
    if (!error) error = other.error;
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(key.time, key.depth, key.sender, key.serial_and_kind, error);
  }
};

/// Merges one rank's spools.
class SpoolReader {
 public:
  SpoolReader(WorkerSet& workers, const Key& bound) : workers_(workers), bound_(bound) {
    for (const std::unique_ptr<Worker>& worker : workers.all()) keep_if_unread(worker->records());
  }

  /// Reads text until one more record would make more than `most_bytes` wait here.
  Frontier read(std::size_t most_bytes) {
    while (!unread_.empty()) {
      const OutputRecord record = *unread_.front()->spool.peek();
      const bool is_text = record.stream != Spool::kEffectsStream;
      if (is_text && text_.size() + record.total_bytes() > most_bytes) return {record.key, error()};
      std::ranges::pop_heap(unread_, later);
      WorkerRecords& records = *unread_.back();
      unread_.pop_back();
      is_text ? take_text(records.spool, record) : apply_effects(records, record.key.time);
      keep_if_unread(records);
    }
    return {kLastKey, error()};
  }

  /// Gives up the text that was read, up to and including the key `last`.
  std::string take_through(const Key& last) {
    std::size_t bytes = 0;
    while (bytes < text_.size()) {
      const OutputRecord record = OutputRecord::at(std::span{text_}.subspan(bytes));
      if (last < record.key) break;
      bytes += record.total_bytes();
    }
    std::string taken{reinterpret_cast<const char*>(text_.data()), bytes};
    text_.erase(text_.begin(), text_.begin() + static_cast<std::ptrdiff_t>(bytes));
    return taken;
  }

 private:
  static bool later(WorkerRecords* a, WorkerRecords* b) { return b->spool.peek()->key < a->spool.peek()->key; }

  void keep_if_unread(WorkerRecords& records) {
    const std::optional<OutputRecord>& next = records.spool.peek();
    if (!next || bound_ <= next->key) return;
    unread_.push_back(&records);
    std::ranges::push_heap(unread_, later);
  }

  void take_text(Spool& spool, const OutputRecord& record) {
    const auto header = std::as_bytes(std::span{&record, 1});
    text_.insert(text_.end(), header.begin(), header.end());
    spool.take(text_);
  }

  void apply_effects(WorkerRecords& records, Time now) {
    effects_.clear();
    records.spool.take(effects_);
    records.totals.apply({reinterpret_cast<const Effect*>(effects_.data()), effects_.size() / sizeof(Effect)}, now);
  }

  [[nodiscard]] Error error() const {
    for (const std::unique_ptr<Worker>& worker : workers_.all()) {
      const std::string& failure = worker->records().spool.failure();
      if (!failure.empty()) return {kStatusNoResource, failure};
    }
    return {};
  }

  WorkerSet& workers_;
  Key bound_;
  /// A heap, by the key of each spool's next record.
  std::vector<WorkerRecords*> unread_;
  std::vector<std::byte> text_;
  std::vector<std::byte> effects_;
};

}  // namespace

// In each round, the ranks send what lies up to the least key that any has yet to read. Text with that very key may
// go too, since one key belongs to one spool, which keeps it in order.
Error commit_spooled_output(comm::Cluster& cluster, WorkerSet& workers, OrderedWriter& writer, const Key& bound) {
  SpoolReader reader{workers, bound};
  Frontier all{kFirstKey, {}};
  for (bool has_least_key = false; all.key != kLastKey;) {
    const Frontier mine = reader.read(kRoundBytes / (has_least_key ? 1 : static_cast<std::size_t>(cluster.size())));
    all = combine(cluster, mine, [](Frontier& least, const Frontier& other) { least.merge(other); });
    if (all.error) break;
    has_least_key = mine.key == all.key;

    const std::string records = combine_on_rank_0(cluster, reader.take_through(all.key),
                                                  [](std::string& text, const std::string& more) { text += more; });
    if (cluster.rank() != 0) continue;
    const auto bytes = std::as_bytes(std::span{records});
    writer.add({bytes.begin(), bytes.end()});
    writer.release_and_wait(kLastKey);
  }
  for (const std::unique_ptr<Worker>& worker : workers.all()) worker->records().spool.clear();
  return all.error;
}

}  // namespace tw::engine
