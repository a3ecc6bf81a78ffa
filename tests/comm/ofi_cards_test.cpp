// Made-up lists of libfabric's, since the machines that run the tests have one network card at most.
#include "comm/ofi_cards.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <string>

namespace tw::comm {
namespace {

class OfiCards : public testing::Test {
 protected:
  void list(std::string provider, std::string fabric, std::string domain) {
    Entry& entry = entries_.emplace_back(Entry{{std::move(provider), std::move(fabric), std::move(domain)}});
    entry.fabric.prov_name = entry.names[0].data();
    entry.fabric.name = entry.names[1].data();
    entry.domain.name = entry.names[2].data();
    entry.info.fabric_attr = &entry.fabric;
    entry.info.domain_attr = &entry.domain;
    entry.info.ep_attr = &entry.endpoint;
    if (entries_.size() > 1) entries_[entries_.size() - 2].info.next = &entry.info;
  }

  std::string cards_of(int ranks, int channel = 0) {
    std::string names;
    for (int rank = 0; rank < ranks; ++rank)
      names += std::string{choose_card(entries_.front().info, {rank, ranks, channel, false}).domain_attr->name} + ' ';
    return names;
  }

 private:
  struct Entry {
    std::array<std::string, 3> names;
    fi_fabric_attr fabric{};
    fi_domain_attr domain{};
    fi_ep_attr endpoint{};
    fi_info info{};
  };
  std::deque<Entry> entries_;
};

TEST_F(OfiCards, AreSharedInBlocksOfRanksAndThenByChannel) {
  for (const char* card : {"cxi0", "cxi1", "cxi0", "cxi2", "cxi3"}) list("cxi", "cxi", card);
  EXPECT_EQ(cards_of(8), "cxi0 cxi0 cxi1 cxi1 cxi2 cxi2 cxi3 cxi3 ");
  EXPECT_EQ(cards_of(2), "cxi0 cxi2 ");
  EXPECT_EQ(cards_of(2, 1), "cxi1 cxi3 ");
  EXPECT_EQ(cards_of(1, 5), "cxi1 ");
}

TEST_F(OfiCards, ThatMayNotReachTheBestAreLeftOut) {
  list("verbs;ofi_rxm", "IB-0xfe80", "mlx5_0");
  list("verbs;ofi_rxm", "IB-0xfe80", "mlx5_0-xrc");
  list("verbs;ofi_rxm", "IB-0xfe81", "mlx5_2");
  list("verbs;ofi_rxd", "IB-0xfe80", "mlx5_0-dgram");
  list("tcp;ofi_rxm", "127.0.0.1/32", "lo");
  EXPECT_EQ(cards_of(3), "mlx5_0 mlx5_0 mlx5_0 ");
  list("verbs;ofi_rxm", "IB-0xfe80", "mlx5_1");
  EXPECT_EQ(cards_of(2), "mlx5_0 mlx5_1 ");
}

}  // namespace
}  // namespace tw::comm
