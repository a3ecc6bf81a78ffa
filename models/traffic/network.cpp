#include "network.hpp"

#include <algorithm>
#include <numeric>

#include "input/numbers.hpp"
#include "input/text.hpp"

namespace traffic {
namespace {

std::string folded(std::string_view id) {
  const std::optional<std::uint64_t> number = whole_number(id);
  return number ? std::to_string(*number) : lowercase(id);
}

}  // namespace

bool IdIndex::add(std::string_view id, NodeIndex node) {
  if (std::string key = folded(id); key != id) folded_.emplace(std::move(key), node);
  return exact_.emplace(id, node).second;
}

std::optional<NodeIndex> IdIndex::find(std::string_view id) const {
  if (const auto found = exact_.find(std::string{id}); found != exact_.end()) return found->second;
  const std::string key = folded(id);
  for (const auto* ids : {&exact_, &folded_}) {
    if (const auto found = ids->find(key); found != ids->end()) return found->second;
  }
  return std::nullopt;
}

NodeIndex Network::numbered_node(std::uint64_t number) {
  std::string id = std::to_string(number);
  if (const std::optional<NodeIndex> known = node_ids.find(id)) return *known;
  const auto node = static_cast<NodeIndex>(nodes.size());
  node_ids.add(id, node);
  // Files that number their nodes from 0 still say that the first passable one is 1.
  nodes.push_back({std::move(id), number >= first_passable || first_passable == 1});
  return node;
}

double peak_factor(const Profile& profile) {
  return profile.empty() ? 1 : std::ranges::max(profile, {}, &ProfileStep::factor).factor;
}

Adjacency::Adjacency(const Network& network, NodeIndex Link::*end)
    : starts_(network.nodes.size() + 1), links_(network.links.size()) {
  for (const Link& link : network.links) ++starts_[link.*end + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<LinkIndex> next = starts_;
  for (LinkIndex link = 0; link < links_.size(); ++link) links_[next[network.links[link].*end]++] = link;
}

}  // namespace traffic
