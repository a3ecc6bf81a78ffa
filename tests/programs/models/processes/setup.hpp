// What the models of this program share. They are headers of one source file, which builds faster than several.
#pragma once

#include <cstdint>
#include <string>
#include <tw/tw.hpp>

struct Setup {
  std::string variant;
  tw::LpId lps = 8;
  std::uint64_t size = 0;
  tw::Time delay = 0;
  tw::Usage usage;
  tw::Keyed<tw::Tally> stay;
  tw::Level present;
  tw::Counter arrived;
  tw::Counter lost;
};

struct Note {
  int number;
};
