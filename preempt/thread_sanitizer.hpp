// Defines TW_THREAD_SANITIZER in a build with ThreadSanitizer, which GCC and Clang announce differently.
#pragma once

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define TW_THREAD_SANITIZER
#endif
#elif defined(__SANITIZE_THREAD__)
#define TW_THREAD_SANITIZER
#endif

// A test borrows the instrumentation, and links no sanitizer.
#if defined(TW_NO_SANITIZER_RUNTIME)
#undef TW_THREAD_SANITIZER
#endif
