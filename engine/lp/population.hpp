// The LPs that a model's build function added.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tw/model.hpp>
#include <vector>

namespace tw::detail {

class Population {
 public:
  struct Block {
    LpId first;
    LpId count;
    std::uint16_t type;
    Constructor construct;
  };

  /// Throws InputError past the limit on LPs.
  LpRange reserve(std::uint64_t count);
  /// Throws InputError past the limit on LP types, or unless the ids are reserved and have no LPs yet.
  void add(LpType type, LpRange ids, Constructor construct);
  /// Throws InputError if `number` gives a NaN, now or in a later `add`.
  void group_by(std::function<double(LpId)> number);
  /// One call of `Model::add` has allocated `bytes` to copy its arguments.
  void note_copies(const std::type_info& lp_type, std::size_t bytes);
  /// Once the last LP has been added. Throws InputError if a reserved id has none.
  void close();

  [[nodiscard]] LpId size() const { return size_; }
  [[nodiscard]] const std::vector<LpType>& types() const { return types_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] const Block& block_of(LpId lp) const;
  [[nodiscard]] std::string type_name_of(LpId lp) const;
  /// After `close`: for each LP, the place of its number among all that `group_by` gave. Empty without that hint.
  [[nodiscard]] const std::vector<std::uint32_t>& hinted_groups() const { return hinted_groups_; }

  /// Empty unless many calls of `add` have copied much.
  [[nodiscard]] std::string warning_of_copies() const;

 private:
  /// Of the calls of `add` for one LP type that copied much.
  struct Copies {
    std::size_t calls = 0;
    std::size_t bytes = 0;
    std::size_t largest_bytes = 0;
  };

  void take_vacant(LpRange ids);
  void take_hints(const Block& block);

  std::vector<LpType> types_;
  /// In the order of their ids.
  std::vector<Block> blocks_;
  /// The reserved ids that have no LP yet: the first of each run of them, and the id after its last.
  std::map<LpId, LpId> vacant_;
  LpId size_ = 0;
  std::map<const std::type_info*, Copies> copies_;
  std::function<double(LpId)> hint_;
  std::vector<double> hints_;
  std::vector<std::uint32_t> hinted_groups_;
};

}  // namespace tw::detail
