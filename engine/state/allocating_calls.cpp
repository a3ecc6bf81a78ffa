// The C library's calls that return memory for the caller to free. libc would take it from its own heap, where no
// checkpoint sees it; these take it from `malloc`, which in this file too is the wrapped one.
#include <sys/types.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "engine/state/store_sink.hpp"

namespace tw::engine {
namespace {

template <class Char>
Char* duplicate(const Char* text, std::size_t length) {
  auto* copy = static_cast<Char*>(std::malloc((length + 1) * sizeof(Char)));
  if (copy == nullptr) return nullptr;
  note_store(copy, (length + 1) * sizeof(Char));
  std::memcpy(copy, text, length * sizeof(Char));
  copy[length] = Char{};
  return copy;
}

template <class T>
void put(T* field, T value) {
  note_store(field, sizeof(T));
  *field = value;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names
extern "C" {

ssize_t __real_getdelim(char** line, std::size_t* capacity, int delimiter, std::FILE* stream);

char* __wrap_strdup(const char* text) { return duplicate(text, std::strlen(text)); }
char* __wrap_strndup(const char* text, std::size_t limit) { return duplicate(text, strnlen(text, limit)); }
wchar_t* __wrap_wcsdup(const wchar_t* text) { return duplicate(text, std::wcslen(text)); }

int __wrap_vasprintf(char** result, const char* format, std::va_list arguments) {
  std::va_list again;
  va_copy(again, arguments);
  const int length = std::vsnprintf(nullptr, 0, format, again);
  va_end(again);
  if (length < 0) return -1;
  const std::size_t bytes = static_cast<std::size_t>(length) + 1;
  auto* text = static_cast<char*>(std::malloc(bytes));
  if (text == nullptr) return -1;
  note_store(text, bytes);
  put(result, text);
  return std::vsnprintf(text, bytes, format, arguments);
}

int __wrap___vasprintf_chk(char** result, int /*level*/, const char* format, std::va_list arguments) {
  return __wrap_vasprintf(result, format, arguments);
}

int __wrap_asprintf(char** result, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int length = __wrap_vasprintf(result, format, arguments);
  va_end(arguments);
  return length;
}

int __wrap___asprintf_chk(char** result, int /*level*/, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int length = __wrap_vasprintf(result, format, arguments);
  va_end(arguments);
  return length;
}

/// libc would hand the caller's buffer to its own `realloc`.
ssize_t __wrap_getdelim(char** line, std::size_t* capacity, int delimiter, std::FILE* stream) {
  char* scratch = nullptr;
  std::size_t scratch_bytes = 0;
  ssize_t length = __real_getdelim(&scratch, &scratch_bytes, delimiter, stream);
  const std::size_t bytes = length + 1;
  if (length >= 0 && (*line == nullptr || *capacity < bytes)) {
    if (void* grown = std::realloc(*line, bytes)) {
      put(line, static_cast<char*>(grown));
      put(capacity, bytes);
    } else {
      length = -1;
    }
  }
  if (length >= 0) {
    note_store(*line, bytes);
    std::memcpy(*line, scratch, bytes);
  }
  std::free(scratch);
  return length;
}

ssize_t __wrap___getdelim(char** line, std::size_t* capacity, int delimiter, std::FILE* stream) {
  return __wrap_getdelim(line, capacity, delimiter, stream);
}

ssize_t __wrap_getline(char** line, std::size_t* capacity, std::FILE* stream) {
  return __wrap_getdelim(line, capacity, '\n', stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // namespace tw::engine
