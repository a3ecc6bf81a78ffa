#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <optional>
#include <tw/detail/padding.hpp>

namespace {

struct Gapped {
  char tag;
  double value;
};

class Closed {
 public:
  void set(float weight, char kind) {
    weight_ = weight;
    kind_ = kind;
    elsewhere_ = nullptr;
  }

 private:
  float weight_;
  char kind_;
  const Gapped* elsewhere_;
};

struct Base {
  short id;
};

struct Parcel : Base {
  Gapped nested;
  char first;
  Gapped plain[2];  // NOLINT(modernize-avoid-c-arrays): models have them
  std::array<Gapped, 2> wrapped;
  Closed closed;
  long double wide;
  bool last;
};

constexpr int kMembers = 11;
using Bytes = std::array<unsigned char, sizeof(Parcel)>;

/// The bytes, once cleared, of a parcel that was made over `litter`. Only member `changed` has another value.
Bytes cleared(unsigned char litter, int changed = -1) {
  Parcel parcel;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::memset(static_cast<void*>(&parcel), litter, sizeof parcel);
  int member = 0;
  const auto next = [&] { return static_cast<char>(member++ == changed ? 0 : 1); };
  const auto fill = [&](Gapped& gapped) {
    gapped.tag = 1;
    gapped.value = next();
  };
  parcel.id = static_cast<unsigned char>(next());
  fill(parcel.nested);
  parcel.first = next();
  for (Gapped& each : parcel.plain) fill(each);
  for (Gapped& each : parcel.wrapped) fill(each);
  const float weight = next();
  parcel.closed.set(weight, next());
  parcel.wide = next();
  parcel.last = next() != 0;
  EXPECT_EQ(member, kMembers);

  tw::detail::clear_padding(parcel);
  Bytes bytes{};
  std::memcpy(bytes.data(), &parcel, sizeof parcel);
  return bytes;
}

TEST(Padding, WhatLayThereBeforeLeavesNoTrace) { EXPECT_EQ(cleared(0x00), cleared(0xa5)); }

TEST(Padding, EveryMemberIsKept) {
  for (int member = 0; member < kMembers; ++member) EXPECT_NE(cleared(0xa5), cleared(0xa5, member)) << member;
}

TEST(Padding, AReferenceIsKept) {
  const Gapped elsewhere{1, 2};
  struct Referring {
    char tag;
    const Gapped& other;
    float weight;
  } referring{1, elsewhere, 3};
  tw::detail::clear_padding(referring);
  std::array<const void*, 3> words{};
  std::memcpy(words.data(), static_cast<const void*>(&referring), sizeof words);
  EXPECT_EQ(words[1], &elsewhere);
}

TEST(Padding, AnOptionalKeepsItsValue) {
  std::optional<double> value = 2.5;
  tw::detail::clear_padding(value);
  EXPECT_EQ(value, 2.5);
}

}  // namespace
