// Makes `printf` on an unbuffered stream safe among threads.
#pragma once

#include <cstdio>

namespace tw::engine {

/// Before 2.37, glibc writes all but the end of a long `printf` to an unbuffered stream without taking its lock, and
/// so repeats or drops a letter that another thread is putting. Calls on `stream`, which may be null, take the lock
/// first.
void lock_printf_on(std::FILE* stream);

}  // namespace tw::engine
