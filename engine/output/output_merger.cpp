#include "engine/output/output_merger.hpp"

#include <algorithm>
#include <stdexcept>

namespace tw::engine {
namespace {

bool after(const OutputRecord& a, const OutputRecord& b) { return a.key == b.key ? a.piece > b.piece : b.key < a.key; }

}  // namespace

void OutputMerger::add(std::vector<std::byte> records) {
  if (records.empty()) return;
  Run run{{}, std::move(records), {}};
  for (std::size_t offset = 0; offset < run.bytes.size(); offset += run.at(offset).total_bytes()) {
    const std::size_t left = run.bytes.size() - offset;
    if (left < sizeof(OutputRecord) || run.at(offset).size > left - sizeof(OutputRecord)) {
      throw std::runtime_error("output from another rank is cut short");
    }
    // A time that is not a number has no place in the order, and an infinite one would never be released.
    if (const Time time = run.at(offset).key.time; !(time >= 0 && time < kNever)) {
      throw std::runtime_error("output from another rank has a malformed time");
    }
    run.offsets.push_back(offset);
  }
  std::ranges::reverse(run.offsets);
  const auto record = [&](std::size_t offset) { return run.at(offset); };
  if (!std::ranges::is_sorted(run.offsets, after, record)) std::ranges::sort(run.offsets, after, record);
  run.first = run.at(run.offsets.back());
  bytes_ += run.bytes.size();
  runs_.push_back(std::move(run));
  std::ranges::push_heap(runs_, after, &Run::first);
}

void OutputMerger::release(const Key& watermark, const Write& write) {
  while (!runs_.empty() && runs_.front().first.key < watermark) {
    std::ranges::pop_heap(runs_, after, &Run::first);
    Run& run = runs_.back();
    do {
      const std::byte* text = run.bytes.data() + run.offsets.back() + sizeof(OutputRecord);
      write(run.first, {reinterpret_cast<const char*>(text), run.first.size});
      bytes_ -= run.first.total_bytes();
      run.offsets.pop_back();
      if (run.offsets.empty()) break;
      run.first = run.at(run.offsets.back());
    } while (run.first.key < watermark && !after(run.first, runs_.front().first));

    if (run.offsets.empty()) {
      runs_.pop_back();
    } else {
      std::ranges::push_heap(runs_, after, &Run::first);
    }
  }
}

}  // namespace tw::engine
