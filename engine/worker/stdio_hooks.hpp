// The functions of <cstdio> that write to a stream, which the executable defines in front of the C library.
#pragma once

#include <cstdio>

namespace tw::engine {

/// Until it is called with null, what a model's code writes to any stream on descriptor 1 goes to `capturing`. So does
/// what it writes to a copy of `stdout` that is older than the capture.
void redirect_standard_output(std::FILE* capturing);

}  // namespace tw::engine
