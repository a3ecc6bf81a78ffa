// Notices the files that an LP's code uses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tw::engine {

/// The name of one such file, or nothing. Every stream of the C and C++ libraries counts, except one that a local
/// static's initialiser opened.
std::string file_kept_by_an_lp();
void forget_files_kept_by_lps();

/// The calls to read or write any file that this thread has made before this one, if the kernel counts them.
std::optional<std::uint64_t> count_file_calls();

}  // namespace tw::engine
