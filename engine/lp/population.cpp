#include "engine/lp/population.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/lp/type_names.hpp"

namespace tw {

LpRange Model::reserve(std::uint64_t count) { return population_.reserve(count); }

void Model::add_block(detail::LpType type, LpRange ids, detail::Constructor construct) {
  population_.add(std::move(type), ids, std::move(construct));
}

void Model::note_copies(const std::type_info& lp_type, std::size_t bytes) { population_.note_copies(lp_type, bytes); }

void Model::group_by(std::function<double(LpId)> number) { population_.group_by(std::move(number)); }

namespace detail {

LpRange Population::reserve(std::uint64_t count) {
  constexpr LpId kMaxLps = std::numeric_limits<LpId>::max();
  if (count > kMaxLps - size_) throw InputError(fmt::format("a model may have at most {} LPs", kMaxLps));
  const LpRange ids{size_, static_cast<LpId>(count)};
  if (count == 0) return ids;
  const bool extends = !vacant_.empty() && vacant_.rbegin()->second == size_;
  size_ += ids.count;
  vacant_[extends ? vacant_.rbegin()->first : ids.first] = size_;
  return ids;
}

void Population::take_vacant(LpRange ids) {
  const std::uint64_t end = std::uint64_t{ids.first} + ids.count;
  const auto after = vacant_.upper_bound(ids.first);
  const LpId vacant_end = after == vacant_.begin() ? 0 : std::prev(after)->second;
  if (end > vacant_end) {
    const LpId id = std::max(ids.first, vacant_end);
    throw InputError(
        fmt::format("cannot add LP {}: its id {}", id, id < size_ ? "has an LP already" : "is not reserved"));
  }
  const auto run = std::prev(after);
  run->second = ids.first;
  if (run->first == run->second) vacant_.erase(run);
  if (end < vacant_end) vacant_[static_cast<LpId>(end)] = vacant_end;
}

void Population::add(LpType type, LpRange ids, Constructor construct) {
  if (ids.count == 0) return;
  take_vacant(ids);
  const auto known = std::ranges::find_if(types_, [&](const LpType& each) { return *each.type == *type.type; });
  const auto index = static_cast<std::size_t>(known - types_.begin());
  if (index > UINT16_MAX) throw InputError("a model may have at most 65536 LP types");
  if (known == types_.end()) types_.push_back(std::move(type));
  take_hints(*blocks_.insert(std::ranges::upper_bound(blocks_, ids.first, {}, &Block::first),
                             {ids.first, ids.count, static_cast<std::uint16_t>(index), std::move(construct)}));
}

void Population::group_by(std::function<double(LpId)> number) {
  hint_ = std::move(number);
  hints_.clear();
  for (const Block& block : blocks_) take_hints(block);
}

// At once, since the function may refer to variables of the build function.
void Population::take_hints(const Block& block) {
  if (!hint_) return;
  hints_.resize(size_);
  for (LpId lp = block.first; lp - block.first < block.count; ++lp) {
    hints_[lp] = hint_(lp);
    if (std::isnan(hints_[lp])) throw InputError(fmt::format("group_by gave LP {} a NaN", lp));
  }
}

void Population::note_copies(const std::type_info& lp_type, std::size_t bytes) {
  // Below this, a reference would save little of what a call costs anyway.
  constexpr std::size_t kLeastCountedBytes = 512;
  if (bytes < kLeastCountedBytes) return;
  Copies& copies = copies_[&lp_type];
  copies = {copies.calls + 1, copies.bytes + bytes, std::max(copies.largest_bytes, bytes)};
}

std::string Population::warning_of_copies() const {
  constexpr std::size_t kMostRepeatedBytes = std::size_t{64} << 20;
  // One copy, however large, is what `add` promises.
  const auto repeated_bytes = [](const auto& entry) { return entry.second.bytes - entry.second.largest_bytes; };
  const auto worst = std::ranges::max_element(copies_, {}, repeated_bytes);
  if (worst == copies_.end() || repeated_bytes(*worst) <= kMostRepeatedBytes) return "";
  return fmt::format(
      "{} calls of add<{}> have copied {} MiB of arguments. Add the LPs in one call, or pass std::cref(data) for data "
      "that outlives the run",
      worst->second.calls, engine::readable_name(*worst->first), worst->second.bytes >> 20);
}

void Population::close() {
  if (!vacant_.empty()) {
    const auto [first, end] = *vacant_.begin();
    throw InputError(
        fmt::format("the ids from {} to {} were reserved, but no LPs were added with them", first, end - 1));
  }
  const std::vector<double> hints = std::move(hints_);
  std::vector<double> distinct = hints;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (const double hint : hints) {
    hinted_groups_.push_back(static_cast<std::uint32_t>(std::ranges::lower_bound(distinct, hint) - distinct.begin()));
  }
  hint_ = nullptr;
}

const Population::Block& Population::block_of(LpId lp) const {
  return *std::prev(std::ranges::upper_bound(blocks_, lp, {}, &Block::first));
}

std::string Population::type_name_of(LpId lp) const { return engine::readable_name(*types_[block_of(lp).type].type); }

}  // namespace detail
}  // namespace tw
