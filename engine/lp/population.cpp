#include "engine/lp/population.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/lp/type_names.hpp"

namespace tw {

LpId Model::add_block(detail::LpType type, std::uint64_t count, detail::Constructor construct) {
  return population_.add(std::move(type), count, std::move(construct));
}

void Model::group_by(std::function<double(LpId)> number) { population_.group_by(std::move(number)); }

namespace detail {

LpId Population::add(LpType type, std::uint64_t count, Constructor construct) {
  constexpr LpId kMaxLps = std::numeric_limits<LpId>::max();
  if (count > kMaxLps - size_) throw InputError(fmt::format("a model may have at most {} LPs", kMaxLps));
  const LpId first = size_;
  if (count == 0) return first;

  const auto known = std::ranges::find_if(types_, [&](const LpType& each) { return *each.type == *type.type; });
  const auto index = static_cast<std::size_t>(known - types_.begin());
  if (index > UINT16_MAX) throw InputError("a model may have at most 65536 LP types");
  if (known == types_.end()) types_.push_back(std::move(type));
  blocks_.push_back({first, static_cast<LpId>(count), static_cast<std::uint16_t>(index), std::move(construct)});
  size_ += static_cast<LpId>(count);
  take_hints();
  return first;
}

void Population::group_by(std::function<double(LpId)> number) {
  hint_ = std::move(number);
  hints_.clear();
  take_hints();
}

// At once, since the function may refer to variables of the build function.
void Population::take_hints() {
  for (auto lp = static_cast<LpId>(hints_.size()); hint_ && lp < size_; ++lp) {
    if (std::isnan(hints_.emplace_back(hint_(lp)))) throw InputError(fmt::format("group_by gave LP {} a NaN", lp));
  }
}

void Population::close() {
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
