// Typed values through the collectives, on a rank that merges for others.
#include "engine/job/collective.hpp"

#include <gtest/gtest.h>

#include <map>

namespace tw::engine {
namespace {

/// Rank 16 of 19, whose parent is rank 0 and whose children are ranks 17 and 18. Each child sends its own number.
class InnerRank final : public comm::Cluster {
 public:
  [[nodiscard]] int rank() const override { return 16; }
  [[nodiscard]] int size() const override { return 19; }
  std::vector<comm::Bytes> gather_on_host(std::span<const std::byte> /*mine*/) override { return {}; }
  std::unique_ptr<comm::Transport> connect(comm::TransportKind /*kind*/) override { return nullptr; }
  [[noreturn]] void abort(int /*status*/) override { std::abort(); }

  std::map<int, std::string> sent;

 private:
  void send(int rank, std::span<const std::byte> bytes) override { sent[rank] = unpack<std::string>(bytes); }
  comm::Bytes receive(int rank) override { return pack(std::to_string(rank)); }
};

TEST(Combine, AnInnerRankSendsItsSubtreeAndKeepsItsOwnValue) {
  InnerRank cluster;
  const auto join = [](std::string& all, const std::string& more) { all += "," + more; };
  EXPECT_EQ(combine_on_rank_0(cluster, std::string{"16"}, join), "16");
  EXPECT_EQ(cluster.sent, (std::map<int, std::string>{{0, "16,17,18"}}));
}

TEST(Packing, ADamagedLengthIsRefusedWithoutBeingAllocated) {
  comm::Bytes bytes = pack(std::string{"text"});
  detail::Reader whole{bytes};
  EXPECT_EQ(read_list<std::string>(whole), "text");
  bytes.at(6) = std::byte{0xff};
  detail::Reader damaged{bytes};
  EXPECT_THROW(read_list<std::string>(damaged), std::runtime_error);
}

}  // namespace
}  // namespace tw::engine
