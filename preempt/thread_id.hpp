// The kernel's number for the calling thread.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace tw::preempt {

/// glibc has had `gettid` only since 2.30.
inline pid_t thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace tw::preempt
