#include <gtest/gtest.h>

#include <random>
#include <tw/types.hpp>

#include "engine/app/config_file.hpp"
#include "engine/app/option_values.hpp"

namespace tw::engine {
namespace {

using namespace std::string_view_literals;

/// The value that an option of type `T` takes from `word`, or the complaint.
template <class T>
std::string parsed(const std::string& word) {
  T variable{};
  detail::OptionSpec option = detail::describe_option("--x", variable, "");
  try {
    assign(option, {word}, "x");
  } catch (const InputError& error) {
    return error.what();
  }
  return value_text(option);
}

TEST(OptionValues, WholeNumbersKeepEveryBitAndNeverWrap) {
  EXPECT_EQ(parsed<std::uint64_t>("18446744073709551615"), "18446744073709551615");
  EXPECT_EQ(parsed<std::uint64_t>("18446744073709551616"),
            "x must be at most 18446744073709551615, not '18446744073709551616'");
  EXPECT_EQ(parsed<std::int64_t>("-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(parsed<std::int64_t>("-9223372036854775809"),
            "x must be at least -9223372036854775808, not '-9223372036854775809'");
  EXPECT_EQ(parsed<unsigned>("-1"), "x must be at least 0, not '-1'");
  EXPECT_EQ(parsed<std::int8_t>("128"), "x must be at most 127, not '128'");
  EXPECT_EQ(parsed<int>("+010"), "10");
  EXPECT_EQ(parsed<int>("2.5e6"), "2500000");
  for (const std::string word : {"", "1.5", "1.000", "1,000", "0x10", "12abc", "nan", "+-1", "1e-1"}) {
    EXPECT_EQ(parsed<int>(word), "x must be a whole number, not '" + word + "'");
  }
}

TEST(OptionValues, RealsMayBeInfiniteOnlyByName) {
  EXPECT_EQ(parsed<double>("inf"), "inf");
  EXPECT_EQ(parsed<double>("-Infinity"), "-inf");
  EXPECT_EQ(parsed<double>("0.30000000000000004"), "0.30000000000000004");
  EXPECT_EQ(parsed<float>("0.1"), "0.1");
  EXPECT_EQ(parsed<double>("1e999"), "x must be within a double's range, not '1e999'");
  EXPECT_EQ(parsed<float>("1e39"), "x must be within a float's range, not '1e39'");
  for (const std::string word : {"", "nan", "1,5", "1.5s"}) {
    EXPECT_EQ(parsed<double>(word), "x must be a number, not '" + word + "'");
  }
}

TEST(OptionValues, ListsAndSwitches) {
  EXPECT_EQ(parsed<std::vector<double>>("1.5, inf,-2"), "1.5,inf,-2");
  EXPECT_EQ(parsed<std::vector<int>>("1,,2"), "x must be a whole number, not ''");
  EXPECT_EQ(parsed<std::vector<bool>>("ON,no,1"), "true,false,true");
  EXPECT_EQ(parsed<bool>("2"), "x must be true or false, not '2'");
}

TEST(OptionValues, Sizes) {
  for (const char* text : {"256M", "256m", "256MB", "256 MiB", "0.25G", "262144K", "268435456"}) {
    EXPECT_EQ(parse_size(text, "x"), 256U << 20) << text;
  }
  for (const char* text : {"", "256", "0M", "-1G", "M", "1X", "1.2.3G", "1GG", "99999999999T"}) {
    EXPECT_THROW(parse_size(text, "x"), InputError) << text;
  }
}

/// Each entry as "line key|value|value ", or the complaint.
std::string read(std::string_view bytes) {
  std::string text;
  try {
    for (const ConfigEntry& entry : parse_config(bytes, "f")) {
      text += std::to_string(entry.line).append(" ").append(entry.key);
      for (const std::string& value : entry.values) text.append("|").append(value);
      text += ' ';
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return text;
}

TEST(ConfigFile, ReadsValuesWhole) {
  EXPECT_EQ(read("# note\n; note\n[default]\na=1\n  b = two words ; note\n"), "4 a|1 5 b|two words ");
  EXPECT_EQ(read(R"(out = "run #2, \"b\"" # note)"), "1 out|run #2, \"b\" ");
  EXPECT_EQ(read("out = run#2\n'map' = 'C:\\new'\nname = \"\""), "1 out|run#2 2 map|C:\\new 3 name| ");
  EXPECT_EQ(read("a = [1, # one\n 'x]',\n]\nb = []"), "1 a|1|x] 4 b ");
}

TEST(ConfigFile, ReadsWhatOtherSystemsSave) {
  for (const std::string_view bytes :
       {"\xef\xbb\xbfx=é\r\ny=2\r\n"sv, "x=é\ry=2"sv, "x\u00a0=\u00a0é\u00a0# note\ny=2"sv,
        "\xff\xfex\0=\0\xe9\0\r\0\n\0y\0=\0002\0"sv, "\xfe\xff\0x\0=\0\xe9\0\n\0y\0=\0002"sv,
        "x\0=\0\xe9\0\n\0y\0=\0002\0"sv}) {
    EXPECT_EQ(read(bytes), "1 x|é 2 y|2 ");
  }
  EXPECT_EQ(read("out=caf\xe9"), "1 out|caf\xe9 ") << "a path's bytes must stay as they are";
  EXPECT_EQ(read("PK\3\4\n\0\0"sv), "f is not text; save it as UTF-8");
  EXPECT_EQ(read("\xff\xfe\x00\xdcx\0"sv), "f is not valid UTF-16LE; save it as UTF-8");
}

TEST(ConfigFile, NamesTheLineOfAMistake) {
  EXPECT_EQ(read("a=1\nb\n"), "f:2: expected 'option = value', not 'b'");
  EXPECT_EQ(read("a = # none"), "f:1: a has no value");
  EXPECT_EQ(read("\na = \"x\nb = 1"), "f:2: the closing quote is missing");
  EXPECT_EQ(read("a = \"x\" y"), "f:1: unexpected 'y'");
  EXPECT_EQ(read("a = [1,\n22"), "f:1: the list lacks a ',' or its closing ']'");
  EXPECT_EQ(read("[engine]"), "f:1: [engine]: options are not put in sections");
  EXPECT_EQ(read(R"(a = "C:\new")"), R"(f:1: between double quotes, write a backslash as \\)");
}

TEST(ConfigFile, ReadsOrRefusesAnyText) {
  constexpr std::string_view kLetters = "aa==[],\"'\\#; \n\r";
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text = "a=";
    for (auto left = random() % 12; left > 0; --left) text += kLetters[random() % kLetters.size()];
    const std::string result = read(text);
    ASSERT_TRUE(result.starts_with("1 a") || result.starts_with("f:")) << text;
  }
}

}  // namespace
}  // namespace tw::engine
