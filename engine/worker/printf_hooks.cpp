#include "engine/worker/printf_hooks.hpp"

#include <atomic>
#include <cstdarg>

#include "preempt/hooks.hpp"

namespace tw::engine {
namespace {

// Relaxed: it is set before the workers start, and only ever compared.
constinit std::atomic<std::FILE*> locked_stream{nullptr};

template <preempt::SymbolName kName, class... Arguments>
int print(std::FILE* stream, Arguments... arguments) {
  const auto next = reinterpret_cast<int (*)(std::FILE*, Arguments...)>(preempt::next_definition<kName>());
  if (stream != locked_stream.load(std::memory_order_relaxed)) return next(stream, arguments...);
  flockfile(stream);
  const int written = next(stream, arguments...);
  funlockfile(stream);
  return written;
}

}  // namespace

void lock_printf_on(std::FILE* stream) { locked_stream.store(stream, std::memory_order_relaxed); }

// Named by labels, since <cstdio> may have inline definitions of its own. _FORTIFY_SOURCE calls the checked ones.
int plain_vfprintf(std::FILE* stream, const char* format, va_list list) asm("vfprintf");
int plain_vprintf(const char* format, va_list list) asm("vprintf");
int plain_fprintf(std::FILE* stream, const char* format, ...) asm("fprintf");
int plain_printf(const char* format, ...) asm("printf");
int checked_vfprintf(std::FILE* stream, int level, const char* format, va_list list) asm("__vfprintf_chk");
int checked_vprintf(int level, const char* format, va_list list) asm("__vprintf_chk");
int checked_fprintf(std::FILE* stream, int level, const char* format, ...) asm("__fprintf_chk");
int checked_printf(int level, const char* format, ...) asm("__printf_chk");

int plain_vfprintf(std::FILE* stream, const char* format, va_list list) {
  return print<"vfprintf">(stream, format, list);
}

int plain_vprintf(const char* format, va_list list) { return plain_vfprintf(stdout, format, list); }

int plain_fprintf(std::FILE* stream, const char* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = plain_vfprintf(stream, format, list);
  va_end(list);
  return written;
}

int plain_printf(const char* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = plain_vfprintf(stdout, format, list);
  va_end(list);
  return written;
}

int checked_vfprintf(std::FILE* stream, int level, const char* format, va_list list) {
  return print<"__vfprintf_chk">(stream, level, format, list);
}

int checked_vprintf(int level, const char* format, va_list list) {
  return checked_vfprintf(stdout, level, format, list);
}

int checked_fprintf(std::FILE* stream, int level, const char* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = checked_vfprintf(stream, level, format, list);
  va_end(list);
  return written;
}

int checked_printf(int level, const char* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = checked_vfprintf(stdout, level, format, list);
  va_end(list);
  return written;
}

}  // namespace tw::engine
