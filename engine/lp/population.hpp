// The LPs that a model's build function added.
#pragma once

#include <cstdint>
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

  /// Throws InputError past the limits on LPs or LP types.
  LpId add(LpType type, std::uint64_t count, Constructor construct);

  [[nodiscard]] LpId size() const { return size_; }
  [[nodiscard]] const std::vector<LpType>& types() const { return types_; }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] const Block& block_of(LpId lp) const;
  [[nodiscard]] std::string type_name_of(LpId lp) const;

 private:
  std::vector<LpType> types_;
  std::vector<Block> blocks_;
  LpId size_ = 0;
};

}  // namespace tw::detail
