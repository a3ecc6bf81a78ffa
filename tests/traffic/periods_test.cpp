// Periods in a trips file and in a departure profile.
#include "tests/traffic/reading.hpp"

namespace traffic::samples {
namespace {

std::string two_periods(std::string_view heading, std::string_view first, std::string_view second) {
  return trips(fmt::format("o,d,volume,{}\n1,2,300,{}\n1,2,100,{}\n", heading, second, first));
}

TEST(Periods, KeepTheirOwnTripsOnAClockThatStartsWithTheFirst) {
  const std::string read = "1>2 200 from 0 to 1800\n1>2 150 from 18000 to 25200\n";
  EXPECT_EQ(two_periods("time_period", "0700_0730", "1200_1400"), read);
  EXPECT_EQ(two_periods("Demand Period", "0700-0730", "1200-1400"), read);
  EXPECT_EQ(two_periods("period", "7:00 – 7:30", "12:00:00 to 14:00:00"), read);
  EXPECT_EQ(two_periods("TOD", "7am-7:30 a.m.", "12 PM - 2 PM"), read);
  EXPECT_EQ(two_periods("period,start_time,end_time", "AM,07:00,07:30", "MD,12:00:00 PM,2:00:00 PM"), read);
  EXPECT_EQ(two_periods("start (min),end (min)", "0,30", "300,420"), read);
  EXPECT_EQ(two_periods("demand_period,time_period", "PM,1800_1830", "NT,2300_0100"), read);
  EXPECT_EQ(two_periods("hour", "7", "9"), "1>2 100 from 0 to 3600\n1>2 300 from 7200 to 10800\n");
}

TEST(Periods, WhoseTimesCannotBeToldAreRefusedByName) {
  EXPECT_EQ(two_periods("demand_period", "AM", "PM"),
            "trips:2: demand_period \"PM\" does not tell when the period starts and ends; write a time_period such as "
            "0700_0900");
  for (const char* text : {"", "1", "7-9", "420_480", "0700", "0700_0700", "0760_0900", "4:00-6:00 pm", "11:00-1:00",
                           "13 pm-2 pm", "1800_3600"}) {
    EXPECT_TRUE(
        says(two_periods("time_period", text, "0700_0800"), fmt::format("trips:3: time_period \"{}\" does not", text)));
  }
  EXPECT_TRUE(says(two_periods("start_time", "07:00", "08:00"), "trips:2: start_time \"08:00\" does not"));
  EXPECT_TRUE(says(two_periods("start,end", "0,30", "30,60"), "trips:2: start \"30\" to end \"60\" does not"));
}

TEST(Periods, OfWhichAFileNamesOnlyOneAreSteadyDemand) {
  EXPECT_TRUE(says(two_periods("period", "AM", "AM"), "1>2 300\n1>2 100\nwarning: trips: every row has period \"AM\""));
}

TEST(Periods, UnderAnUnknownHeadingAreNotAddedUpInSilence) {
  EXPECT_TRUE(
      says(two_periods("Zeitraum", "AM", "PM"), "repeated pairs are added up, and columns such as \"Zeitraum\""));
  EXPECT_EQ(trips("o,d,volume,note\n1,2,5,x\n2,1,6,y\n"), "1>2 5\n2>1 6\n");
}

std::string profile(const std::string& bytes) {
  return outcome([&](Warnings& /*warnings*/) {
    std::string text;
    for (const ProfileStep& step : read_profile({"profile", bytes})) {
      text += fmt::format("{}-{} {:g}\n", step.period.start_s, step.period.end_s, step.factor);
    }
    return text;
  });
}

TEST(Profile, HasFactorsOrShares) {
  const std::string read = "0-1800 0.5\n3600-9000 0.5\n";
  EXPECT_EQ(profile("time_period,factor\n0800_0930,0.5\n0700_0730,0.5\n"), read);
  EXPECT_EQ(profile("Start;End;Share\r\n7:00;7:30;0,25\r\n8:00;9:30;0,75\r\nTotal;;1\r\n"), read);
  EXPECT_EQ(profile("time_period,share\n0700_0730,25%\n0800_0930,75 %\n"), read);
  EXPECT_EQ(profile("time_period,share (%)\n0700_0730,25\n0800_0930,75\n"), read);
}

TEST(Profile, NamesTheLineAndCauseOfAFault) {
  EXPECT_EQ(profile("time_period,factor\n0700_0830,1\n0800_0900,1\n"), "profile:3: the period overlaps that of line 2");
  EXPECT_EQ(profile("time_period,factor\n0700_0800,-1\n"), "profile:2: factor \"-1\" is negative");
  EXPECT_EQ(profile("time_period,factor\n0700_0800,\n"), "profile:2: factor is missing");
  EXPECT_EQ(profile("time_period,factor\n"), "profile:1: the file has no periods");
  EXPECT_EQ(profile("when,factor\n1,1\n"), "profile:1: the header has no column time_period");
  EXPECT_TRUE(says(profile("time_period,share\n0700_0800,25\n"), "profile:2: the shares add up to more than 1"));
  EXPECT_TRUE(says(profile("time_period,weight\n0700_0800,1\n"), "profile:1: the header needs the column factor or"));
  EXPECT_TRUE(says(profile("time_period,factor\nAM,1\n"), "profile:2: time_period \"AM\" does not tell"));
}

}  // namespace
}  // namespace traffic::samples
