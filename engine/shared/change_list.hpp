// Names the variables and blocks in which shared data has changed.
#pragma once

#include <span>

#include "engine/shared/memory_image.hpp"
#include "engine/shared/model_variables.hpp"
#include "preempt/cause.hpp"

namespace tw::engine {

/// Builds a list such as "`total`, a heap block of 512 bytes reached from `table`". It allocates nothing, so that the
/// handler of a fatal signal can use it.
class ChangeList {
 public:
  /// `images` are searched for the variable that leads to a changed block.
  ChangeList(const ModelVariables& variables, std::span<const MemoryImage> images, preempt::Cause& text)
      : variables_(variables), images_(images), text_(text) {}

  /// Takes each image's changes in ascending order.
  void add(MemoryImage::Place place, AddressRange change);

 private:
  preempt::Cause& next_item();
  void add_global(Address address);
  void add_block(AddressRange change);
  void name_owner(AddressRange block);

  const ModelVariables& variables_;
  std::span<const MemoryImage> images_;
  preempt::Cause& text_;
  /// The variable or block that was named last.
  AddressRange named_;
  int items_ = 0;
  int blocks_ = 0;
  bool has_stack_ = false;
  bool has_unnamed_global_ = false;
};

}  // namespace tw::engine
