// What the functions of known_calls.S are about to write, given their integer and pointer arguments. A rule may mark
// too much.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <map>

#include "engine/state/store_sink.hpp"

namespace tw::engine {
namespace {

using TreeNode = std::_Rb_tree_node_base;
using ListNode = std::__detail::_List_node_base;

/// Enough for a tw::Random, a tw::Neighbours, a rehash policy or a number.
constexpr std::size_t kSmallObjectBytes = 32;

std::size_t count_in(const void* argument) { return reinterpret_cast<std::uintptr_t>(argument); }

void note_subtree(const TreeNode* node, int levels) {
  if (node == nullptr) return;
  note_store(node, sizeof(TreeNode));
  if (levels == 1) return;
  note_subtree(node->_M_left, levels - 1);
  note_subtree(node->_M_right, levels - 1);
}

void note_with_neighbours(const void* pointer) {
  const auto* node = static_cast<const ListNode*>(pointer);
  note_store(node, sizeof(ListNode));
  note_store(node->_M_next, sizeof(ListNode));
  note_store(node->_M_prev, sizeof(ListNode));
}

}  // namespace

extern "C" {

void tw_writes_third_count(void* const* arguments) { note_store(arguments[0], count_in(arguments[2])); }
void tw_writes_second_count(void* const* arguments) { note_store(arguments[0], count_in(arguments[1])); }
void tw_writes_first_object(void* const* arguments) { note_store(arguments[0], kSmallObjectBytes); }

void tw_writes_string(void* const* arguments) {
  note_store(arguments[0], std::strlen(static_cast<const char*>(arguments[1])) + 1);
}

void tw_writes_two_doubles(void* const* arguments) {
  note_store(arguments[0], sizeof(double));
  note_store(arguments[1], sizeof(double));
}

/// Recolouring and rotation reach the new node's ancestors and their children.
void tw_writes_tree_insert(void* const* arguments) {
  const auto* header = static_cast<const TreeNode*>(arguments[3]);
  note_store(arguments[1], sizeof(TreeNode));
  note_store(header, sizeof(TreeNode));
  for (const auto* node = static_cast<const TreeNode*>(arguments[2]); node != header; node = node->_M_parent) {
    note_subtree(node, 2);
  }
}

/// The node is replaced by its successor, if it has two children. Repairs climb from the place that is left empty, stop
/// at the first red node, and at each level reach at most four levels into the sibling's subtree.
void tw_writes_tree_erase(void* const* arguments) {
  const auto* node = static_cast<const TreeNode*>(arguments[0]);
  const auto* header = static_cast<const TreeNode*>(arguments[1]);
  note_store(header, sizeof(TreeNode));
  note_store(node->_M_parent, sizeof(TreeNode));
  note_subtree(node, 2);
  if (node->_M_left != nullptr && node->_M_right != nullptr) node = TreeNode::_S_minimum(node->_M_right);
  note_subtree(node, 2);
  for (const TreeNode* parent = node->_M_parent; parent != header; node = parent, parent = parent->_M_parent) {
    note_store(parent, sizeof(TreeNode));
    if (node->_M_color == std::_S_red) break;
    note_subtree(parent->_M_left == node ? parent->_M_right : parent->_M_left, 4);
  }
}

void tw_writes_list_hook(void* const* arguments) {
  note_store(arguments[0], sizeof(ListNode));
  note_with_neighbours(arguments[1]);
}

void tw_writes_list_unhook(void* const* arguments) { note_with_neighbours(arguments[0]); }

void tw_writes_list_transfer(void* const* arguments) {
  for (int index = 0; index < 3; ++index) note_with_neighbours(arguments[index]);
}

}  // extern "C"
}  // namespace tw::engine
