// Zeroes the bytes of an object that belong to none of its members.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tw::detail {

#if __has_builtin(__builtin_clear_padding)

template <class T>
void clear_padding(T& object) {
  __builtin_clear_padding(__builtin_addressof(object));
}

#else

/// Clang has no such builtin, but `__builtin_dump_struct` shows a printer each member, in the order of their addresses.
/// What lies between them is zeroed. So is a bit-field, which has no address.
class PaddingEraser {
 public:
  PaddingEraser(void* object, std::size_t size) : begin_(static_cast<std::byte*>(object)), size_(size) {}

  template <class T>
  void keep(const T& member) {
    constexpr bool kDense = std::has_unique_object_representations_v<T>;
    if constexpr (!kDense && std::is_array_v<T>) {
      for (const auto& element : member) keep(element);
    } else if constexpr (!kDense && (std::is_class_v<T> || std::is_union_v<T>)) {
      // An older Clang cannot build a model, but may read one as a linter.
#if __clang_major__ >= 15
      __builtin_dump_struct(__builtin_addressof(member), *this);
#endif
    } else {
      // The x87's format fills ten bytes of its sixteen.
      constexpr bool kX87 = std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;
      keep_bytes(offset_of(__builtin_addressof(member)), kX87 ? 10 : sizeof(T));
    }
  }

  template <class... Arguments>
  void operator()(const char* /*format*/, const Arguments&... arguments) {
    (see(arguments), ...);
  }

  void finish() { keep_bytes(size_, 0); }

 private:
  /// The printer is given names, scalar members, and pointers to the members that Clang does not look into.
  template <class T>
  void see(const T& argument) {
    if (offset_of(__builtin_addressof(argument)) < size_) {
      keep(argument);
    } else if constexpr (std::is_same_v<std::remove_extent_t<T>, char> && std::extent_v<T> > 1) {
      // A reference is shown only as what it refers to, so its place is told from its type's name.
      constexpr std::size_t kWord = sizeof(void*);
      const std::size_t place = (passed_ + kWord - 1) / kWord * kWord;
      if (argument[std::extent_v<T> - 2] == '&' && place + kWord <= size_) keep_bytes(place, kWord);
    } else if constexpr (std::is_pointer_v<T> && requires { sizeof(*argument); }) {
      if (offset_of(argument) < size_) keep(*argument);
    }
  }

  [[nodiscard]] std::size_t offset_of(const volatile void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin_);
  }

  void keep_bytes(std::size_t offset, std::size_t count) {
    if (offset > passed_) __builtin_memset(begin_ + passed_, 0, offset - passed_);
    if (offset + count > passed_) passed_ = offset + count;
  }

  std::byte* begin_;
  std::size_t size_;
  std::size_t passed_ = 0;
};

template <class T>
void clear_padding(T& object) {
  PaddingEraser eraser(__builtin_addressof(object), sizeof(T));
  eraser.keep(object);
  eraser.finish();
}

#endif

}  // namespace tw::detail
