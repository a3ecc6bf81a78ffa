#include "engine/run/spooled_output.hpp"

#include <algorithm>

#include "engine/job/exit_status.hpp"

namespace tw::engine {
namespace {

/// A rank holds one piece from each of its children in the tree, and the one that it is filling.
constexpr std::size_t kPieceBytes = std::size_t{64} << 10;

/// Records of text, in the order of their keys.
class TextSource {
 public:
  virtual ~TextSource() = default;
  /// Loads `next`, and returns false at the end.
  virtual bool advance() = 0;
  /// Appends `next` with its text.
  virtual void take(comm::Bytes& piece) = 0;

  OutputRecord next{};
};

/// One worker's. The counts and observations among its text go to that worker's totals.
class SpooledText final : public TextSource {
 public:
  SpooledText(WorkerRecords& records, const Key& bound) : records_(records), bound_(bound) {}

  bool advance() override {
    for (Spool& spool = records_.spool; spool.peek() && spool.peek()->key < bound_;) {
      next = *spool.peek();
      if (next.stream != Spool::kEffectsStream) return true;
      effects_.clear();
      spool.take(effects_);
      records_.totals.apply({reinterpret_cast<const Effect*>(effects_.data()), effects_.size() / sizeof(Effect)},
                            next.key.time);
    }
    return false;
  }

  void take(comm::Bytes& piece) override {
    const auto header = std::as_bytes(std::span{&next, 1});
    piece.insert(piece.end(), header.begin(), header.end());
    records_.spool.take(piece);
  }

 private:
  WorkerRecords& records_;
  Key bound_;
  std::vector<std::byte> effects_;
};

/// That of a child in the tree of ranks, and of all ranks below it.
class SubtreeText final : public TextSource {
 public:
  SubtreeText(comm::Cluster& cluster, int child) : cluster_(cluster), child_(child) {}

  bool advance() override {
    if (left_.empty()) left_ = piece_ = cluster_.pull(child_);
    if (!left_.empty()) next = OutputRecord::at(left_);
    return !left_.empty();
  }

  void take(comm::Bytes& piece) override {
    const std::span record = left_.first(next.total_bytes());
    piece.insert(piece.end(), record.begin(), record.end());
    left_ = left_.subspan(record.size());
  }

 private:
  comm::Cluster& cluster_;
  int child_;
  comm::Bytes piece_;
  std::span<const std::byte> left_;
};

Error first_failure(comm::Cluster& cluster, WorkerSet& workers) {
  Error mine;
  for (const std::unique_ptr<Worker>& worker : workers.all()) {
    Spool& spool = worker->records().spool;
    // Reading begins by writing out what is buffered, which may fail too.
    spool.peek();
    if (!mine && !spool.failure().empty()) mine = {kStatusNoResource, spool.failure()};
  }
  return first_error(cluster, mine);
}

/// One key belongs to one spool, which keeps its records in order.
void merge_up_the_tree(comm::Cluster& cluster, WorkerSet& workers, OrderedWriter& writer, const Key& bound) {
  std::vector<std::unique_ptr<TextSource>> sources;
  for (const std::unique_ptr<Worker>& worker : workers.all())
    sources.push_back(std::make_unique<SpooledText>(worker->records(), bound));
  for (const int child : cluster.children()) sources.push_back(std::make_unique<SubtreeText>(cluster, child));
  std::erase_if(sources, [](const std::unique_ptr<TextSource>& source) { return !source->advance(); });

  const auto later = [](const auto& a, const auto& b) { return b->next.key < a->next.key; };
  std::ranges::make_heap(sources, later);
  while (!sources.empty()) {
    comm::Bytes piece;
    while (!sources.empty() && piece.size() < kPieceBytes) {
      std::ranges::pop_heap(sources, later);
      sources.back()->take(piece);
      sources.back()->advance() ? void(std::ranges::push_heap(sources, later)) : sources.pop_back();
    }
    if (cluster.rank() != 0) {
      cluster.push(piece);
    } else {
      writer.add(std::move(piece));
      writer.release_and_wait(kLastKey);
    }
  }
  if (cluster.rank() != 0) cluster.push({});
}

}  // namespace

Error commit_spooled_output(comm::Cluster& cluster, WorkerSet& workers, OrderedWriter& writer, const Key& bound) {
  Error error = first_failure(cluster, workers);
  if (!error) {
    merge_up_the_tree(cluster, workers, writer, bound);
    error = first_failure(cluster, workers);
  }
  for (const std::unique_ptr<Worker>& worker : workers.all()) worker->records().spool.clear();
  return error;
}

}  // namespace tw::engine
