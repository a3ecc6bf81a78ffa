#include "engine/state/model_heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <tw/model.hpp>

namespace tw::engine {
namespace {

/// Nodes come straight from the kernel, since the allocator is the caller, and are never freed.
template <class Node>
Node* make_node(std::atomic<Node*>& slot) {
  Node* node = slot.load(std::memory_order_acquire);
  if (node != nullptr) return node;
  void* fresh = mmap(nullptr, sizeof(Node), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (fresh == MAP_FAILED) return nullptr;
  if (slot.compare_exchange_strong(node, static_cast<Node*>(fresh), std::memory_order_acq_rel)) {
    return static_cast<Node*>(fresh);
  }
  munmap(fresh, sizeof(Node));
  return node;
}

}  // namespace

ModelHeap::Recording::Recording(bool on) : before_(model_heap.recording_.exchange(on, std::memory_order_relaxed)) {}
ModelHeap::Recording::~Recording() { model_heap.recording_.store(before_, std::memory_order_relaxed); }

ModelHeap::Leaf* ModelHeap::make_leaf_at(Address address) {
  Branch* branch = address < kAllBytes ? make_node(branches_[address / kBranchBytes]) : nullptr;
  return branch == nullptr ? nullptr : make_node((*branch)[address % kBranchBytes / kLeafBytes]);
}

void ModelHeap::mark(AddressRange block, bool present) {
  const Address end = round_up(block.end, kWordBytes);
  for (Address at = block.first; at < end;) {
    Leaf* leaf = leaf_at(at);
    if (leaf == nullptr && present) leaf = make_leaf_at(at);
    const std::size_t first_bit = at / kWordBytes % 64;
    const std::size_t words = std::min(64 - first_bit, (end - at) / kWordBytes);
    if (leaf != nullptr) {
      std::atomic<std::uint64_t>& entry = (*leaf)[at % kLeafBytes / kEntryBytes];
      const std::uint64_t bits = UINT64_MAX >> (64 - words) << first_bit;
      if (words == 64) {
        entry.store(present ? bits : 0, std::memory_order_relaxed);
      } else if (present) {
        entry.fetch_or(bits, std::memory_order_relaxed);
      } else {
        entry.fetch_and(~bits, std::memory_order_relaxed);
      }
    }
    at += words * kWordBytes;
  }
}

AddressRange ModelHeap::block_at(Address address) const {
  if (!contains(address)) return {};
  AddressRange block{address & ~(kWordBytes - 1), address & ~(kWordBytes - 1)};
  while (contains(block.first - kWordBytes)) {
    block.first -= block.first % kEntryBytes == 0 && bits_at(block.first - 1) == UINT64_MAX ? kEntryBytes : kWordBytes;
  }
  while (contains(block.end)) {
    block.end += block.end % kEntryBytes == 0 && bits_at(block.end) == UINT64_MAX ? kEntryBytes : kWordBytes;
  }
  return block;
}

PageMask ModelHeap::mask_of(Address page) const {
  PageMask mask{};
  if (const Leaf* leaf = leaf_at(page)) {
    const std::size_t first = page % kLeafBytes / kEntryBytes;
    for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = (*leaf)[first + i].load(std::memory_order_relaxed);
  }
  return mask;
}

void ModelHeap::for_each_page(const std::function<void(Address, const PageMask&)>& visit) const {
  for (Address branch = 0; branch < kAllBytes; branch += kBranchBytes) {
    if (branches_[branch / kBranchBytes].load(std::memory_order_relaxed) == nullptr) continue;
    for (Address leaf = branch; leaf < branch + kBranchBytes; leaf += kLeafBytes) {
      const Leaf* bits = leaf_at(leaf);
      if (bits == nullptr) continue;
      for (Address page = leaf; page < leaf + kLeafBytes; page += kPageBytes) {
        // Most pages hold no block, and every run looks at them all.
        std::uint64_t any = 0;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < PageMask{}.size(); ++i) {
          any |= (*bits)[(page - leaf) / kEntryBytes + i].load(std::memory_order_relaxed);
        }
        if (any == 0) continue;
        if (const PageMask mask = mask_of(page); mask != PageMask{}) visit(page, mask);
      }
    }
  }
}

}  // namespace tw::engine

std::size_t tw::detail::bytes_allocated_by_build() { return engine::BuildScope::bytes_allocated(); }
