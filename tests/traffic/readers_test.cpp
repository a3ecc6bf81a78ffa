#include <gtest/gtest.h>

#include <array>

#include "input/csv_table.hpp"
#include "input/numbers.hpp"
#include "tests/traffic/reading.hpp"

namespace traffic::samples {
namespace {

using namespace std::string_literals;

std::string latin1(const std::string& text) { return replaced(text, "é", "\xe9"); }

std::string utf16(const std::string& text, bool little_endian) {
  std::string bytes;
  for (const char c : latin1(text)) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

std::string utf32(const std::string& text, bool little_endian) {
  std::string bytes;
  for (const char c : latin1(text)) bytes += little_endian ? std::string{c, 0, 0, 0} : std::string{0, 0, 0, c};
  return bytes;
}

std::vector<std::string> saved_other_ways(const std::string& text) {
  return {replaced(text, "\n", "\r\n"),
          replaced(text, "\n", "\r"),
          replaced(text, "\n", "\n\n \n"),
          "\xef\xbb\xbf" + text,
          "\xff\xfe" + utf16(text, true),
          "\xfe\xff" + utf16(text, false),
          utf16(text, true),
          utf16(text, false),
          "\xff\xfe\0\0"s + utf32(text, true),
          "\0\0\xfe\xff"s + utf32(text, false),
          latin1(text),
          "Roads of 2031, \"draft\n\n" + text,
          text.substr(0, text.size() - 1)};
}

const std::string kTntpRead =
    "1 [] 1>3 0 0 9000\n2 [] 3>4 2011.68 90 1800.5\n3 [] 4>2 3419.86 120 2000\n4 [] 4>3 2011.68 150 2000\n";
const std::string kGmnsRead =
    "10 [High St, north] A 1>B 1500 90 1800\n20 [Rue Béla] B>C 2125 170 1800\n20 [Rue Béla] C>B 2125 170 1800\n";
const std::string kTripsRead = "1>2 100.5\n2>1 30\n";

TEST(Readers, IgnoreEncodingLineEndsBlankRowsAndTitles) {
  for (const std::string& bytes : saved_other_ways(kTntp)) EXPECT_EQ(tntp(bytes), kTntpRead);
  for (const std::string& bytes : saved_other_ways(kLinks)) EXPECT_EQ(gmns(bytes), kGmnsRead);
  for (const std::string& bytes : saved_other_ways(kNodes)) EXPECT_EQ(gmns(kLinks, bytes), kGmnsRead);
  for (const std::string& bytes : saved_other_ways(kConfig)) EXPECT_EQ(gmns(kLinks, kNodes, bytes), kGmnsRead);
  for (const std::string& bytes : saved_other_ways(kTrips)) EXPECT_EQ(trips(bytes), kTripsRead);
  for (const std::string& bytes : saved_other_ways(kCsvTrips)) EXPECT_EQ(trips(bytes), kTripsRead);
}

TEST(Readers, DecodeWhatWindowsSaves) {
  EXPECT_EQ(TextFile("file", "5 \x80\r\r\n\x93").text(), "5 €\n“");
  EXPECT_EQ(TextFile("file", "\xe9\x81").text(), "é\u0081");
}

TEST(Readers, RefuseWhatIsNotText) {
  EXPECT_TRUE(says(tntp("PK\3\4\n\0\0"s), "net:2: this is not text"));
  EXPECT_TRUE(says(gmns("\xff\xfe" + utf16(kLinks, true) + "x"), "links:4: not valid UTF-16LE"));
  EXPECT_TRUE(says(gmns(" \n"), "links:1: the file is empty"));
}

std::string number(std::string_view text, char delimiter, std::string_view elsewhere = "") {
  return outcome([&](Warnings& /*warnings*/) {
    const TextFile file{"file", ""};
    NumberReader numbers{file, delimiter};
    numbers.observe(elsewhere);
    return fmt::format("{}", numbers.amount(text, 1, "x"));
  });
}

TEST(Numbers, ShowTheirOwnDecimalMark) {
  for (const char* text :
       {"1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1'234.50", "+1.2345e+003", "1,2345E3"}) {
    for (const char delimiter : {',', ';'}) EXPECT_EQ(number(text, delimiter), "1234.5") << text;
  }
  EXPECT_EQ(number("1.234.567", ','), "1234567");
  EXPECT_EQ(number("0,125", ','), "0.125");
  for (const char* text : {"1.2.3", "12 34", "1,23,4", "0x10", "nan", "1e999", "--1", "5 km", ".", "1.234,5.000"}) {
    EXPECT_TRUE(says(number(text, ';'), "is not a finite number")) << text;
  }
}

TEST(Numbers, ThatCouldMeanTwoThingsFollowTheFileOrAreRefused) {
  EXPECT_EQ(number("1.234", ';', "0,5"), "1234");
  EXPECT_EQ(number("1.234", ';', "0.5"), "1.234");
  EXPECT_EQ(number("1,234", ';', "0.5"), "1234");
  EXPECT_EQ(number("1,234", ';'), "1.234");
  EXPECT_EQ(number("1,234", ','), "1234");
  EXPECT_TRUE(says(number("1.234", ';'), "may have decimals or grouped thousands"));
  EXPECT_TRUE(says(number("1,234", '\t'), "may have decimals or grouped thousands"));
}

TEST(Tntp, ReadsEveryPunctuation) {
  for (const auto& [from, to] :
       std::initializer_list<std::pair<const char*, const char*>>{{"\t;", ";"},
                                                                  {"\t;", ""},
                                                                  {"\t", "  \t "},
                                                                  {"\t", ","},
                                                                  {"\t", ";"},
                                                                  {".", ","},
                                                                  {"~", ""},
                                                                  {"9000", "9e+003"},
                                                                  {"4\t;", "4\t7\tx\t; ~ note"},
                                                                  {"NUMBER OF", "Number of"},
                                                                  {"METADATA>", "METADATA> x ; ."}}) {
    EXPECT_EQ(tntp(replaced(kTntp, from, to)), kTntpRead) << from << " to " << to;
  }
  EXPECT_EQ(tntp(kTntp.substr(kTntp.find('~'))), kTntpRead);
}

TEST(Tntp, KeepsLargeIdsAndLeavesOutClosedLinks) {
  EXPECT_EQ(tntp("5000000000 7 inf 1 1\n7 8 0 1 inf\n7 9 0 1 1\n"),
            "1 [] 5000000000>7 1609.34 60 0\n3 [] 7>9 1609.34 60 0\n"
            "warning: net: 1 links have an infinite time and are left out\n");
}

TEST(Tntp, NeedsNoTimeForALinkOfNoLength) {
  EXPECT_EQ(tntp("1\t2\t900\t1\t1\t0.15\n2\t3\t900\t0\t\t0.15\n"), "1 [] 1>2 1609.34 60 900\n2 [] 2>3 0 0 900\n");
}

TEST(Tntp, FindsACapacityThatIsFoldedIntoB) {
  EXPECT_EQ(tntp("1 2 1 1 1 1.5e-13 4\n2 1 1 1 1 0 0\n"), "1 [] 1>2 1609.34 60 1000\n2 [] 2>1 1609.34 60 0\n");
}

TEST(Tntp, TakesUnitsAndWarnsOfAbsurdOnes) {
  EXPECT_EQ(tntp("1 2 900 500 36\n", {1, 1, {}}), "1 [] 1>2 500 36 900\n");
  EXPECT_TRUE(says(tntp("1 2 900 5280 1\n"), "the units may be wrong; set --length-unit"));
  EXPECT_TRUE(says(tntp("1 2 900 1 60\n"), "the median speed is 1.60934 km/h"));
}

TEST(Tntp, NamesTheLineAndCauseOfAFault) {
  const auto with = [](std::string_view from, std::string_view to) { return tntp(replaced(kTntp, from, to)); };
  EXPECT_EQ(with("LINKS> 4", "LINKS> 5"), "net:11: the file has 4 links, but <NUMBER OF LINKS> is 5");
  EXPECT_TRUE(says(with("LINKS> 4", "LINKS> 3"), "warning: net:4: the file has 4 links"));
  EXPECT_EQ(with("LINKS> 4", "LINKS> 10000001"), "net:4: more than the limit of 10000000 links");
  EXPECT_EQ(with("LINKS> 4", "LINKS> many"), "net:4: <NUMBER OF LINKS> \"many\" is not a whole number");
  EXPECT_EQ(with("\t1.5", "\t-1.5"), "net:9: the free-flow time \"-1.5\" is negative");
  EXPECT_EQ(with("1800.5", "lots"), "net:9: the capacity \"lots\" is not a finite number");
  EXPECT_EQ(with("\t1\t3", "\t1.5\t3"), "net:8: the node \"1.5\" is not a whole number");
  EXPECT_TRUE(says(with("\t1.5", "\t1e300"), "net:9: the link is past the limit"));
  EXPECT_EQ(with("1800.5", ""), "net:9: the capacity is missing");
  EXPECT_EQ(with("\t1.5", "\t"), "net:9: the free-flow time is missing");
  EXPECT_TRUE(says(with("\t1800.5", ""), "warning: net:9: the row has 6 values"));
  EXPECT_TRUE(says(with(".5\t0.15\t4\t;\n\t4\t2", "\n\t4\n"), "net:10: a link needs"));
  EXPECT_TRUE(says(tntp(kTntp.substr(0, kTntp.rfind(".5"))),
                   "net:11: the row has 5 values and the first has 7; the file is cut"));
  EXPECT_TRUE(says(tntp(kTrips), "net:2: this is a table of trips"));
  EXPECT_TRUE(says(tntp(""), "net:1: the file has no open link"));
}

TEST(Gmns, ReadsSpreadsheetDialects) {
  const std::string semicolons = replaced(replaced(replaced(kLinks, ",", ";"), "; north", ", north"), ".", ",");
  EXPECT_EQ(gmns(semicolons), kGmnsRead);
  EXPECT_EQ(gmns("sep=;\nName;of the sheet;;\n" + semicolons + ";;;;\nTotal;;;;;3,625;;;\n"), kGmnsRead);
  EXPECT_EQ(gmns("Lanes\tCAPACITY\tFree Speed\tlength\tdirected\tto_node_id\tfrom_node_\tname\tlink_id\tnote\n"
                 "2\t900\t60\t1.5\tTRUE\tb\t a 1 \tHigh St, north\t10\t\"two\nlines\"\n"
                 "NULL\t \t45\t2.125\tFalse\tC\tB\tRue Béla\t20\t5\" pipe\n"),
            kGmnsRead);
}

TEST(Gmns, TakesUnitsFromTheUserThenAHeadingThenTheConfig) {
  const std::string in_metres =
      replaced(replaced(replaced(kLinks, "length", "length (m)"), "1.5", "1500"), "2.125", "2125");
  EXPECT_EQ(gmns(in_metres), kGmnsRead);
  EXPECT_EQ(gmns(replaced(in_metres, "(m)", "(ft)"), kNodes, kConfig, {1, {}, {}}), kGmnsRead);
  EXPECT_EQ(gmns(kLinks, kNodes, "", {1000, {}, {}}), kGmnsRead);
  EXPECT_TRUE(says(gmns(kLinks, kNodes, ""), "A 1>B 2414.02 90 "));
  EXPECT_TRUE(says(gmns(replaced(in_metres, " (m)", "")), "the units may be wrong"));
  EXPECT_EQ(gmns(kLinks, kNodes, replaced(kConfig, "kph", "knots")),
            "config:2: the unit \"knots\" is unknown; set --speed-unit");
}

TEST(Gmns, ReadsUnitsAndListsInCells) {
  EXPECT_EQ(gmns(replaced(kLinks, "1.5,60,900,2", "1500 m,\"['60 km/h', '30 km/h']\",900,\"['2', '1']\"")), kGmnsRead);
  EXPECT_TRUE(says(gmns(replaced(kLinks, ",60,", ",25mph,")), "A 1>B 1500 134.216 "));
  EXPECT_EQ(gmns(replaced(kLinks, "1.5", "3 furlongs")), "links:2: length \"3 furlongs\" has an unknown unit");
}

TEST(Gmns, NeedsNoUnitsInItsConfigButOnlyOneRow) {
  EXPECT_EQ(gmns(kLinks, kNodes, "dataset_name\nsample\n"), gmns(kLinks, kNodes, ""));
  EXPECT_EQ(gmns(kLinks, kNodes, kConfig + "other,mile,mph,4326\n"), "config:3: there is a second row of settings");
  EXPECT_EQ(gmns(kLinks, kNodes, "km,kph\n"), "config:1: there is no header with a column such as long_length");
}

TEST(Gmns, SaysWhatItFillsInOrLeavesOut) {
  EXPECT_EQ(gmns("from_node_id,to_node_id,length,free_speed,allowed_uses\nA 1,B,,,\nB,C,1,5,\"WALK, "
                 "BIKE\"\nC,B,1,60,auto;bike\n"),
            "1 [] A 1>B 111195 8006.03 1800\n3 [] C>B 1000 60 1800\n"
            "warning: links: 1 links are not for cars and are left out\n"
            "warning: links: 1 links have no free_speed and get 50 km/h\n"
            "warning: links: 1 links have no length and get the distance between their nodes\n");
}

const std::string kShortHeader = "link_id,from_node_id,to_node_id,directed,length,free_speed,lanes\n";

TEST(Gmns, LetsRowsShareAnIdIfTheirNodesDiffer) {
  const std::string both_ways = kShortHeader + "7,B,C,1,1,60,1\n7,C,B,1,1,30,2\n";
  EXPECT_EQ(gmns(both_ways), "7 [] B>C 1000 60 1800\n7 [] C>B 1000 120 3600\n");
  EXPECT_TRUE(
      says(gmns(both_ways + "7,A 1,B,1,1,60,1\n"),
           "7 [] A 1>B 1000 60 1800\nwarning: links: 1 links have the link_id of another road, the first on line 4"));
  EXPECT_TRUE(says(gmns(both_ways + "7,C,B,1,1,60,1\n"), "links:4: link_id \"7\" is used on line 3 too, for the same"));
  EXPECT_TRUE(says(gmns(replaced(both_ways, "B,C,1", "B,C,0")), "links:3: link_id \"7\" is used on line 2 too"));
}

TEST(Gmns, ClosesALinkWithNoLanes) {
  EXPECT_EQ(gmns(kShortHeader + "1,B,C,0,1,60,0\n2,C,B,1,,,0.0\n3,B,C,1,1,60,\n"),
            "3 [] B>C 1000 60 1800\nwarning: links: 2 links have lanes 0 and are closed to cars\n");
  EXPECT_EQ(gmns(kShortHeader + "1,B,C,1,1,60,0\n"),
            "links:1: the file has no link that cars may use; those with lanes 0 are closed");
}

TEST(Gmns, NamesTheLineAndCauseOfAFault) {
  const auto with = [](std::string_view from, std::string_view to) { return gmns(replaced(kLinks, from, to)); };
  EXPECT_EQ(with("to_node_id", "head"), "links:1: the header has no column to_node_id");
  EXPECT_EQ(with("lanes", "Length"), "links:1: the header has the column length twice");
  EXPECT_EQ(with(",C,", ",D,"), "links:3: to_node_id \"D\" is not in nodes");
  EXPECT_EQ(with(",C,", ",,"), "links:3: to_node_id is missing");
  EXPECT_EQ(with("C,0", "C,2"), "links:3: directed \"2\" is neither true nor false");
  EXPECT_EQ(with(",45,", ",#REF!,"), "links:3: free_speed \"#REF!\" is not a finite number");
  EXPECT_EQ(with("north\"", "north"), "links:2: a quote opens here and is not closed");
  EXPECT_TRUE(says(with("2.125", "2,125"), "links:3: the row has 10 cells and the header 9"));
  EXPECT_TRUE(says(with("5,,\n", ""), "links:3: the row has 7 cells and the header 9; the file is cut short"));
  EXPECT_EQ(gmns(replaced(replaced(kLinks, "north\"", "north"), "Rue Béla", "\"Rue Béla\"")),
            "links:2: a quote opens here and is not closed");
  EXPECT_EQ(gmns(kLinks, kNodes + "B,0,0,\n"), "nodes:5: node_id \"B\" is used twice");
  EXPECT_TRUE(says(gmns(replaced(kLinks, "1.5", ""), kNodes, ""), "links:2: length is missing"));
}

TEST(Csv, RefusesRowsPastItsLimit) {
  const std::array<CsvColumn, 1> columns{{{"a", CsvColumn::text, CsvColumn::required}}};
  const TextFile file{"file", "a\n1\n2\n3\n"};
  EXPECT_EQ(CsvTable(file, columns, 3).size(), 3);
  EXPECT_EQ(outcome([&](Warnings& /*warnings*/) { return std::to_string(CsvTable(file, columns, 2).size()); }),
            "file:4: more than the limit of 2 rows");
}

TEST(Trips, AreReadInEveryForm) {
  for (const std::string& bytes :
       {replaced(kTrips, " : ", ":"), replaced(kTrips, ".", ","), replaced(kTrips, "Origin", "~ note\nORIGIN\t"),
        replaced(kTrips, ";", ""), kTrips.substr(kTrips.find("Origin")), "1,2,100.5\n2,1,30\n"s,
        "Volume;D_Zone_ID;O_Zone_ID\n30;1;2\n100,5;2.0;01\n"s, kCsvTrips + "Total,,137.5\n"}) {
    EXPECT_EQ(trips(bytes), kTripsRead) << bytes;
  }
}

TEST(Trips, WithNoVolumeAreCountedInOneWarning) {
  const auto warning = [](int line) {
    return fmt::format("warning: trips:{}: 2 rows have no volume and give no trips; this is the first\n", line);
  };
  EXPECT_EQ(trips(kCsvTrips + "1,2,\n2,1,NULL\n"), kTripsRead + warning(5));
  EXPECT_EQ(trips("1,2,\n1,2,100.5\n2,1,30\n2,1, \n"), kTripsRead + warning(1));
  EXPECT_EQ(trips("Origin 1\n1 : ; 2 : 100.5;\nOrigin 2\n1 : 30; 2 : ;\n"), kTripsRead + warning(2));
  EXPECT_EQ(trips("Origin 1\n2 :"), "trips:2: the last volume is missing; the file is cut short");
}

TEST(Trips, StartAtTheNodeOfTheirZone) {
  EXPECT_EQ(trips("o,d,volume\nz1,z2,5\nB,z1,6\n", kNodes), "A 1>C 5\nB>A 1 6\n");
  const std::string nodes = "node_id,zone_id,node_type\nA 1,B,\nB,7,\nC,7,centroid\n";
  EXPECT_EQ(trips("o_zone_id,d_zone_id,volume\nB,7,5\n", nodes), "A 1>C 5\n");
  EXPECT_EQ(trips("o_node_id,d_node_id,volume\nB,C,5\n", nodes), "B>C 5\n");
}

TEST(Trips, NameTheLineAndCauseOfAFault) {
  EXPECT_EQ(trips("o,d,volume\n1,5,2\n"), "1>5 2\n");  // Declared, though no link touches it.
  EXPECT_EQ(trips("o,d,volume\n1,6,2\n"), "trips:2: the network has no zone or node \"6\"");
  EXPECT_EQ(trips("o,d,volume\n"), "trips:1: the file has no trips");
  EXPECT_EQ(trips("o,d,cost\n1,2,3\n"), "trips:1: the header has no column volume");
  EXPECT_EQ(trips(replaced(kTrips, "30.0", "-30")), "trips:8: the volume \"-30\" is negative");
  EXPECT_TRUE(says(trips(replaced(kTrips, "2 : 100.5", "2 100.5")), "trips:6: expected"));
  EXPECT_TRUE(says(trips(replaced(kTrips, "Origin 1\n", "")), "trips:5: expected \"Origin N\""));
  EXPECT_TRUE(says(trips(kTrips.substr(0, kTrips.find("Origin 2"))), "warning: trips:2: the volumes add up to 107.5"));
  EXPECT_TRUE(says(trips(kTntp), "trips:4: this is a network"));
}

}  // namespace
}  // namespace traffic::samples
