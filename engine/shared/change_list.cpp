#include "engine/shared/change_list.hpp"

#include <algorithm>
#include <utility>

namespace tw::engine {
namespace {

using Place = MemoryImage::Place;

constexpr int kMostBlocksNamed = 4;
constexpr int kMostPointersFollowed = 6;
constexpr std::string_view kOnTheStack = "a local variable of main or of another caller of run (on the stack)";

}  // namespace

preempt::Cause& ChangeList::next_item() { return text_ << (items_++ == 0 ? "" : ", "); }

void ChangeList::add(Place place, AddressRange change) {
  if (place == Place::stack) {
    if (!std::exchange(has_stack_, true)) next_item() << kOnTheStack;
  } else if (place == Place::heap) {
    if (!named_.contains(change.first)) add_block(change);
  } else {
    for (Address at = change.first; at < change.end; at = std::max(at + 1, named_.contains(at) ? named_.end : 0)) {
      if (!named_.contains(at)) add_global(at);
    }
  }
}

void ChangeList::add_global(Address address) {
  if (const ModelVariables::Variable* variable = variables_.find(address)) {
    named_ = variable->range;
    if (text_.text().find(variable->name) == std::string_view::npos) next_item() << variable->name;
  } else if (!std::exchange(has_unnamed_global_, true)) {
    next_item() << "a global or static variable (the program has no symbol for it)";
  }
}

void ChangeList::add_block(AddressRange change) {
  if (blocks_ > kMostBlocksNamed) return;
  const AddressRange block = model_heap.block_at(change.first);
  // A changed hash does not tell which of a page's blocks was written.
  if (blocks_ == kMostBlocksNamed || block.end < change.end) {
    next_item() << (blocks_ == 0 ? "memory on the heap" : "more memory on the heap");
    blocks_ = kMostBlocksNamed + 1;
    return;
  }
  ++blocks_;
  named_ = block;
  next_item() << "a heap block of " << static_cast<std::int64_t>(block.size()) << " bytes";
  name_owner(block);
}

void ChangeList::name_owner(AddressRange block) {
  for (int followed = 0; followed < kMostPointersFollowed; ++followed) {
    Address holder = 0;
    const auto image = std::ranges::find_if(images_, [&](const MemoryImage& each) {
      holder = each.find_pointer_into(block);
      return holder != 0;
    });
    if (image == images_.end()) return;
    if (image->place() == Place::heap) {
      block = model_heap.block_at(holder);
      continue;
    }
    if (image->place() == Place::stack) text_ << " reached from " << kOnTheStack;
    if (const ModelVariables::Variable* variable = variables_.find(holder)) text_ << " reached from " << variable->name;
    return;
  }
}

}  // namespace tw::engine
