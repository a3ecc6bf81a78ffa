// Notices the files that an LP's code opens and leaves open.
#pragma once

#include <string>

namespace tw::engine {

/// The name of one such file, or nothing. Every stream of the C and C++ libraries counts, except one that a local
/// static's initialiser opened.
std::string file_kept_by_an_lp();
void forget_files_kept_by_lps();

}  // namespace tw::engine
