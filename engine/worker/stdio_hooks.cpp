#include "engine/worker/stdio_hooks.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cwchar>
#include <string>

#include "engine/worker/capture.hpp"
#include "preempt/hooks.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {
namespace {

// Release and acquire: any thread may print, also one that the engine has not started.
constinit std::atomic<std::FILE*> capturing_stream{nullptr};

/// The capturing stream, if that is where a write to `stream` belongs, and else null.
std::FILE* captor_of(std::FILE* stream) {
  std::FILE* const capturing = capturing_stream.load(std::memory_order_acquire);
  if (stream == capturing) return capturing;
  // The field comes first because `fileno` sets errno for a stream in memory, where the field means nothing.
  const bool is_standard_output =
      preempt::in_application() && stream->_fileno == STDOUT_FILENO && fileno_unlocked(stream) == STDOUT_FILENO;
  return is_standard_output ? capturing : nullptr;
}

/// Before 2.37, glibc writes all but the end of a long `printf` to an unbuffered stream without taking its lock, and
/// so repeats or drops a letter that another thread is putting. So the lock is taken here.
template <preempt::SymbolName kName, class... Arguments>
int print(std::FILE* stream, Arguments... arguments) {
  const auto next = reinterpret_cast<int (*)(std::FILE*, Arguments...)>(preempt::next_definition<kName>());
  std::FILE* const captor = captor_of(stream);
  if (captor == nullptr) return next(stream, arguments...);
  flockfile(captor);
  const int written = next(captor, arguments...);
  funlockfile(captor);
  return written;
}

/// For a function whose last parameter is the stream. All workers share the capturing stream, so a write to it is
/// always made by `kLockedName`.
template <class Result, preempt::SymbolName kName, preempt::SymbolName kLockedName = kName, class... Arguments>
Result put(std::FILE* stream, Arguments... arguments) {
  std::FILE* const captor = captor_of(stream);
  void* const next = captor != nullptr ? preempt::next_definition<kLockedName>() : preempt::next_definition<kName>();
  return reinterpret_cast<Result (*)(Arguments..., std::FILE*)>(next)(arguments...,
                                                                      captor != nullptr ? captor : stream);
}

/// The capturing stream cannot be made wide, so wide text goes around it.
template <preempt::SymbolName kName>
wint_t put_wide(std::FILE* stream, wchar_t letter) {
  if (captor_of(stream) == nullptr) return put<wint_t, kName>(stream, letter);
  write_captured({&letter, 1});
  return static_cast<wint_t>(letter);
}

/// `checks` is the extra argument of a checked function.
template <preempt::SymbolName kName, class... Checks>
int print_wide(std::FILE* stream, const wchar_t* format, va_list list, Checks... checks) {
  if (captor_of(stream) == nullptr) {
    using Function = int (*)(std::FILE*, Checks..., const wchar_t*, va_list);
    return reinterpret_cast<Function>(preempt::next_definition<kName>())(stream, checks..., format, list);
  }
  // `vswprintf` does not say how much room it needs, nor whether room was what it lacked.
  constexpr std::size_t kMostLetters = std::size_t{1} << 24;
  for (std::wstring text(256, L'\0'); text.size() <= kMostLetters; text.resize(16 * text.size())) {
    va_list copy;
    va_copy(copy, list);
    const int letters = std::vswprintf(text.data(), text.size(), format, copy);
    va_end(copy);
    if (letters < 0) continue;
    write_captured({text.data(), static_cast<std::size_t>(letters)});
    return letters;
  }
  return -1;
}

}  // namespace

void redirect_standard_output(std::FILE* capturing) { capturing_stream.store(capturing, std::memory_order_release); }

// Named by labels, since <cstdio> may have inline definitions of its own. _FORTIFY_SOURCE calls the checked ones.
int plain_vfprintf(std::FILE* stream, const char* format, va_list list) asm("vfprintf");
int plain_vprintf(const char* format, va_list list) asm("vprintf");
int plain_fprintf(std::FILE* stream, const char* format, ...) asm("fprintf");
int plain_printf(const char* format, ...) asm("printf");
int checked_vfprintf(std::FILE* stream, int level, const char* format, va_list list) asm("__vfprintf_chk");
int checked_vprintf(int level, const char* format, va_list list) asm("__vprintf_chk");
int checked_fprintf(std::FILE* stream, int level, const char* format, ...) asm("__fprintf_chk");
int checked_printf(int level, const char* format, ...) asm("__printf_chk");
int locked_fputs(const char* text, std::FILE* stream) asm("fputs");
int unlocked_fputs(const char* text, std::FILE* stream) asm("fputs_unlocked");
std::size_t locked_fwrite(const void* data, std::size_t size, std::size_t count, std::FILE* stream) asm("fwrite");
std::size_t unlocked_fwrite(const void* data, std::size_t size, std::size_t count,
                            std::FILE* stream) asm("fwrite_unlocked");
int locked_fputc(int letter, std::FILE* stream) asm("fputc");
int locked_putc(int letter, std::FILE* stream) asm("putc");
int unlocked_fputc(int letter, std::FILE* stream) asm("fputc_unlocked");
int unlocked_putc(int letter, std::FILE* stream) asm("putc_unlocked");
/// The inline form of `putc_unlocked` calls this when the stream's buffer has no room.
int overflow(std::FILE* stream, int letter) asm("__overflow");
int locked_putw(int word, std::FILE* stream) asm("putw");
wint_t wide_fputc(wchar_t letter, std::FILE* stream) asm("fputwc");
wint_t wide_putc(wchar_t letter, std::FILE* stream) asm("putwc");
int wide_fputs(const wchar_t* text, std::FILE* stream) asm("fputws");
wint_t wide_putchar(wchar_t letter) asm("putwchar");
int plain_vfwprintf(std::FILE* stream, const wchar_t* format, va_list list) asm("vfwprintf");
int plain_vwprintf(const wchar_t* format, va_list list) asm("vwprintf");
int plain_fwprintf(std::FILE* stream, const wchar_t* format, ...) asm("fwprintf");
int plain_wprintf(const wchar_t* format, ...) asm("wprintf");
int checked_vfwprintf(std::FILE* stream, int level, const wchar_t* format, va_list list) asm("__vfwprintf_chk");
int checked_vwprintf(int level, const wchar_t* format, va_list list) asm("__vwprintf_chk");
int checked_fwprintf(std::FILE* stream, int level, const wchar_t* format, ...) asm("__fwprintf_chk");
int checked_wprintf(int level, const wchar_t* format, ...) asm("__wprintf_chk");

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

int locked_fputs(const char* text, std::FILE* stream) { return put<int, "fputs">(stream, text); }

int unlocked_fputs(const char* text, std::FILE* stream) { return put<int, "fputs_unlocked", "fputs">(stream, text); }

std::size_t locked_fwrite(const void* data, std::size_t size, std::size_t count, std::FILE* stream) {
  return put<std::size_t, "fwrite">(stream, data, size, count);
}

std::size_t unlocked_fwrite(const void* data, std::size_t size, std::size_t count, std::FILE* stream) {
  return put<std::size_t, "fwrite_unlocked", "fwrite">(stream, data, size, count);
}

int locked_fputc(int letter, std::FILE* stream) { return put<int, "fputc">(stream, letter); }

int locked_putc(int letter, std::FILE* stream) { return put<int, "putc">(stream, letter); }

int unlocked_fputc(int letter, std::FILE* stream) { return put<int, "fputc_unlocked", "fputc">(stream, letter); }

int unlocked_putc(int letter, std::FILE* stream) { return put<int, "putc_unlocked", "putc">(stream, letter); }

int overflow(std::FILE* stream, int letter) {
  std::FILE* const captor = letter != EOF ? captor_of(stream) : nullptr;
  if (captor != nullptr) return locked_putc(letter, captor);
  return reinterpret_cast<decltype(&overflow)>(preempt::next_definition<"__overflow">())(stream, letter);
}

int locked_putw(int word, std::FILE* stream) { return put<int, "putw">(stream, word); }

wint_t wide_fputc(wchar_t letter, std::FILE* stream) { return put_wide<"fputwc">(stream, letter); }

wint_t wide_putc(wchar_t letter, std::FILE* stream) { return put_wide<"putwc">(stream, letter); }

int wide_fputs(const wchar_t* text, std::FILE* stream) {
  if (captor_of(stream) == nullptr) return put<int, "fputws">(stream, text);
  write_captured(text);
  return 1;
}

wint_t wide_putchar(wchar_t letter) { return wide_putc(letter, stdout); }

int plain_vfwprintf(std::FILE* stream, const wchar_t* format, va_list list) {
  return print_wide<"vfwprintf">(stream, format, list);
}

int plain_vwprintf(const wchar_t* format, va_list list) { return plain_vfwprintf(stdout, format, list); }

int checked_vfwprintf(std::FILE* stream, int level, const wchar_t* format, va_list list) {
  return print_wide<"__vfwprintf_chk">(stream, format, list, level);
}

int checked_vwprintf(int level, const wchar_t* format, va_list list) {
  return checked_vfwprintf(stdout, level, format, list);
}

int plain_fwprintf(std::FILE* stream, const wchar_t* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = plain_vfwprintf(stream, format, list);
  va_end(list);
  return written;
}

int plain_wprintf(const wchar_t* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = plain_vfwprintf(stdout, format, list);
  va_end(list);
  return written;
}

int checked_fwprintf(std::FILE* stream, int level, const wchar_t* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = checked_vfwprintf(stream, level, format, list);
  va_end(list);
  return written;
}

int checked_wprintf(int level, const wchar_t* format, ...) {
  va_list list;
  va_start(list, format);
  const int written = checked_vfwprintf(stdout, level, format, list);
  va_end(list);
  return written;
}

}  // namespace tw::engine
