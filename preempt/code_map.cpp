#include "preempt/code_map.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tw::preempt {
namespace {

struct Segment {
  std::uintptr_t begin;
  std::uintptr_t end;
  Code code;
};

/// Never changed or freed once published, since a signal handler may be reading it.
struct Map {
  std::vector<Segment> segments;
  std::uint64_t loads_and_unloads = 0;
  const Map* older = nullptr;
};

// Stored with release and loaded with acquire, so that a reader sees the whole map.
constinit std::atomic<const Map*> current_map{nullptr};

std::span<const Elf64_Phdr> headers_of(const dl_phdr_info& object) { return {object.dlpi_phdr, object.dlpi_phnum}; }

// NOLINTBEGIN(performance-no-int-to-ptr, cppcoreguidelines-pro-type-union-access): ELF gives addresses as numbers.
std::string_view symbol_names(const dl_phdr_info& object) {
  std::uintptr_t names = 0;
  std::size_t size = 0;
  for (const Elf64_Phdr& header : headers_of(object)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
  }
  // The loader leaves a read-only dynamic section unrelocated.
  if (names < object.dlpi_addr) names += object.dlpi_addr;
  return {reinterpret_cast<const char*>(names), size};
}
// NOLINTEND(performance-no-int-to-ptr, cppcoreguidelines-pro-type-union-access)

/// A model's library is one that uses namespace tw, or says that it is one.
bool is_model_library(const dl_phdr_info& object) {
  const std::string_view names = symbol_names(object);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"_ZN2tw", "_ZNK2tw", "tw_model_code"},
      [&](std::string_view mark) { return memmem(names.data(), names.size(), mark.data(), mark.size()) != nullptr; });
}

std::string_view file_name_of(const dl_phdr_info& object) {
  const std::string_view path = object.dlpi_name;
  return path.substr(path.rfind('/') + 1);
}

Code classify(const dl_phdr_info& object) {
  const std::string_view name = file_name_of(object);
  if (name.empty() || name.starts_with("libm.so") || name.starts_with("libmvec.so")) return Code::model;
  if (object.dlpi_addr == getauxval(AT_BASE) || name.starts_with("ld-linux")) return Code::loader;
  // Not worth searching: the longest list of names in most programs.
  if (name.starts_with("libstdc++.so")) return Code::library;
  return is_model_library(object) ? Code::model : Code::library;
}

std::uint64_t count_loads_and_unloads() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = object->dlpi_adds + object->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

int add_segments(dl_phdr_info* object, std::size_t /*size*/, void* map) {
  const Code code = classify(*object);
  for (const Elf64_Phdr& header : headers_of(*object)) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0) continue;
    const std::uintptr_t begin = object->dlpi_addr + header.p_vaddr;
    static_cast<Map*>(map)->segments.push_back({begin, begin + header.p_memsz, code});
  }
  return 0;
}

bool search_objects_for(std::string_view symbol, bool only_model) {
  // The names are a list of C strings.
  const std::string entry = std::string{symbol} + '\0';
  auto names_it = [&](const dl_phdr_info& object) {
    if (file_name_of(object).starts_with("libstdc++.so")) return false;
    const std::string_view names = symbol_names(object);
    return memmem(names.data(), names.size(), entry.data(), entry.size()) != nullptr &&
           (!only_model || classify(object) == Code::model);
  };
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* test) {
    return (*static_cast<decltype(names_it)*>(test))(*object) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &names_it) != 0;
}

/// A search is a large part of a short run, so its answer is kept until a library is loaded or unloaded.
bool any_object_names(std::string_view symbol, bool only_model) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, bool>, bool> answers;
  static std::uint64_t loads_and_unloads = 0;
  const std::lock_guard lock{mutex};
  if (const std::uint64_t now = count_loads_and_unloads(); std::exchange(loads_and_unloads, now) != now)
    answers.clear();
  const auto [answer, is_new] = answers.try_emplace({std::string{symbol}, only_model});
  if (is_new) answer->second = search_objects_for(symbol, only_model);
  return answer->second;
}

}  // namespace

bool is_imported(std::string_view symbol) { return any_object_names(symbol, false); }
bool is_imported_by_model(std::string_view symbol) { return any_object_names(symbol, true); }

void refresh_code_map() {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const Map* const older = current_map.load(std::memory_order_acquire);
  const std::uint64_t loads_and_unloads = count_loads_and_unloads();
  if (older != nullptr && older->loads_and_unloads == loads_and_unloads) return;

  auto map = std::make_unique<Map>(Map{{}, loads_and_unloads, older});
  dl_iterate_phdr(add_segments, map.get());
  std::ranges::sort(map->segments, {}, &Segment::begin);
  current_map.store(map.release(), std::memory_order_release);
}

Code code_at(std::uintptr_t address) {
  const Map* const map = current_map.load(std::memory_order_acquire);
  if (map == nullptr) return Code::unknown;
  const auto segment = std::ranges::upper_bound(map->segments, address, {}, &Segment::end);
  return segment != map->segments.end() && segment->begin <= address ? segment->code : Code::unknown;
}

}  // namespace tw::preempt
