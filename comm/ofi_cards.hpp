// Shares a host's network cards among its libfabric endpoints.
#pragma once

#include <rdma/fabric.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "comm/link.hpp"

namespace tw::comm {

/// `best` starts the list that libfabric gave. Only cards on the same fabric count, since the others may not reach it.
/// A host's ranks take them in blocks, as they do its sockets, and each further channel of a rank takes the next.
inline const fi_info& choose_card(const fi_info& best, const HostPlace& place) {
  const auto text = [](const char* name) { return std::string_view{name != nullptr ? name : ""}; };
  const auto domain = [&](const fi_info* info) { return text(info->domain_attr->name); };
  std::vector<const fi_info*> cards;
  for (const fi_info* info = &best; info != nullptr; info = info->next) {
    const bool is_alike = text(info->fabric_attr->prov_name) == text(best.fabric_attr->prov_name) &&
                          text(info->fabric_attr->name) == text(best.fabric_attr->name) &&
                          info->addr_format == best.addr_format && info->ep_attr->protocol == best.ep_attr->protocol &&
                          // The verbs provider lists each card again for a kind of connection that no other can reach.
                          domain(info).ends_with("-xrc") == domain(&best).ends_with("-xrc");
    if (is_alike && std::ranges::find(cards, domain(info), domain) == cards.end()) cards.push_back(info);
  }
  const std::size_t first = cards.size() * static_cast<std::size_t>(place.rank) / static_cast<std::size_t>(place.ranks);
  return *cards[(first + static_cast<std::size_t>(place.channel)) % cards.size()];
}

}  // namespace tw::comm
