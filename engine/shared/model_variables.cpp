#include "engine/shared/model_variables.hpp"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cstring>
#include <set>

#include "engine/shared/elf_file.hpp"
#include "engine/shared/engine_data_start.hpp"
#include "preempt/code_map.hpp"

namespace tw::engine {
namespace {

/// As they begin a mangled name. "S" stands for std.
constexpr std::array<std::string_view, 8> kLibraryNamespaces{"2tw",     "S",    "9__gnu_cxx", "10__cxxabiv1",
                                                             "6cereal", "3fmt", "5boost",     "7testing"};

bool holds_variables(std::string_view section) {
  return section == ".data" || section == ".bss" || section == ".ldata" || section == ".lbss";
}

bool is_model_file(const dl_phdr_info& object) {
  // The mathematics library counts as model code only so that it may be interrupted.
  if (std::strstr(object.dlpi_name, "/libm.so") != nullptr || std::strstr(object.dlpi_name, "/libmvec.so") != nullptr) {
    return false;
  }
  return std::ranges::any_of(std::span{object.dlpi_phdr, object.dlpi_phnum}, [&](const Elf64_Phdr& header) {
    return header.p_type == PT_LOAD && preempt::code_at(object.dlpi_addr + header.p_vaddr) == preempt::Code::model;
  });
}

/// The part of a section that comes before the engine's.
AddressRange before_engine(AddressRange section) {
  for (const Address start : {address_of(&tw_engine_data_start), address_of(&tw_engine_bss_start)}) {
    if (section.contains(start)) section.end = start;
  }
  return section;
}

void sort_and_merge(std::vector<AddressRange>& ranges) {
  std::ranges::sort(ranges);
  std::vector<AddressRange> merged;
  for (const AddressRange range : ranges) {
    if (merged.empty() || merged.back().end < range.first) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  ranges = std::move(merged);
}

bool any_contains(const std::vector<AddressRange>& ranges, Address address) {
  const auto range = std::ranges::upper_bound(ranges, address, {}, &AddressRange::end);
  return range != ranges.end() && range->contains(address);
}

void erase_all(std::string& text, std::string_view noise) {
  for (auto at = text.find(noise); at != std::string::npos; at = text.find(noise)) text.erase(at, noise.size());
}

/// Variables of shared libraries, such as `std::cout`, that the loader has moved into this file. Each is the target
/// of a relocation that names a symbol at that very place.
void add_copied_variables(const ElfFile& file, Address base, std::vector<AddressRange>& copied) {
  for (const Elf64_Shdr& section : file.sections()) {
    if (section.sh_type != SHT_RELA || section.sh_link >= file.sections().size()) continue;
    const std::span<const Elf64_Sym> symbols = file.entries<Elf64_Sym>(file.sections()[section.sh_link]);
    for (const Elf64_Rela& relocation : file.entries<Elf64_Rela>(section)) {
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      if (index >= symbols.size() || symbols[index].st_value != relocation.r_offset) continue;
      copied.push_back({base + relocation.r_offset, base + relocation.r_offset + symbols[index].st_size});
    }
  }
}

std::vector<ModelVariables::Variable> thread_locals_of(const ElfFile& file, const dl_phdr_info& object) {
  std::vector<ModelVariables::Variable> found;
  const auto table = std::ranges::find(file.sections(), Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == file.sections().end()) {
    for (const Elf64_Phdr& header : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
      if (header.p_type != PT_TLS) continue;
      const Address engine_offset = address_of(&tw_engine_tbss_start) - address_of(object.dlpi_tls_data);
      if (engine_offset < header.p_memsz) found.push_back({{header.p_filesz, engine_offset}, "a variable"});
    }
    return found;
  }
  std::set<std::string, std::less<>> guarded;
  // All that a source file declares outside functions share one guard.
  bool has_file_guard = false;
  for (const Elf64_Sym& symbol : file.entries<Elf64_Sym>(*table)) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS) continue;
    const std::string_view name = file.name_of(symbol, *table);
    has_file_guard = has_file_guard || name.starts_with("__tls_guard");
    if (name.starts_with("_ZGV")) guarded.insert(fmt::format("_Z{}", name.substr(4)));
  }
  for (const Elf64_Sym& symbol : file.entries<Elf64_Sym>(*table)) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx == SHN_UNDEF) continue;
    const char* name = file.name_of(symbol, *table);
    // A variable with no guard has no constructor or destructor, so it owns nothing, though it may point to an LP.
    const bool may_be_guarded =
        has_file_guard && !std::string_view{name}.starts_with("_ZZ") && symbol.st_size > kWordBytes;
    if (is_library_symbol(name) || !(may_be_guarded || guarded.contains(name))) continue;
    found.push_back({{symbol.st_value, symbol.st_value + symbol.st_size}, readable_variable_name(name)});
  }
  return found;
}

}  // namespace

bool is_library_symbol(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return symbol.starts_with("__") || symbol.starts_with("tw_engine_");
  symbol.remove_prefix(2);
  // A guard, or a temporary that a reference keeps alive, is named after its variable.
  if (symbol.starts_with("GV") || symbol.starts_with("GR")) symbol.remove_prefix(2);
  // These letters open a local or nested name, or qualify a function.
  symbol.remove_prefix(std::min(symbol.find_first_not_of("ZNKVROL"), symbol.size()));
  return std::ranges::any_of(kLibraryNamespaces, [&](std::string_view name) { return symbol.starts_with(name); });
}

std::string readable_variable_name(const char* symbol) {
  // The compiler adds suffixes such as ".0" and ".lto_priv.0" to the names of statics.
  std::string name{symbol, std::strcspn(symbol, ".")};
  const bool is_local = name.starts_with("_ZZ");
  if (name.starts_with("_Z")) name = boost::core::demangle(name.c_str());
  erase_all(name, "(anonymous namespace)::");
  erase_all(name, "[abi:cxx11]");
  const std::size_t last_scope = name.rfind("::");
  if (!is_local || last_scope == std::string::npos) return fmt::format("`{}`", name);
  const std::size_t function_end =
      std::min({name.find("::{lambda"), name.find("::operator("), name.find('('), last_scope});
  return fmt::format("`{}` (a static in {})", name.substr(last_scope + 2), name.substr(0, function_end));
}

ModelVariables::ModelVariables() {
  preempt::refresh_code_map();
  std::vector<dl_phdr_info> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* all) {
        if (is_model_file(*object)) static_cast<std::vector<dl_phdr_info>*>(all)->push_back(*object);
        return 0;
      },
      &objects);
  for (const dl_phdr_info& object : objects) add_file(object);
  sort_and_merge(ranges_);
  sort_and_merge(foreign_);
  std::ranges::sort(named_, {}, &Variable::range);
}

void ModelVariables::add_file(const dl_phdr_info& object) {
  const bool is_executable = *object.dlpi_name == '\0';
  const ElfFile file{is_executable ? "/proc/self/exe" : object.dlpi_name};
  // This is another file if the program was started through the loader, or if a library has been replaced since.
  if (!file.has_segments({object.dlpi_phdr, object.dlpi_phnum})) return;
  const Address base = object.dlpi_addr;
  std::vector<AddressRange> sections;
  for (const Elf64_Shdr& section : file.sections()) {
    if (!holds_variables(file.name_of(section))) continue;
    sections.push_back({base + section.sh_addr, base + section.sh_addr + section.sh_size});
    ranges_.push_back(before_engine(sections.back()));
  }
  sort_and_merge(sections);
  for (const Elf64_Shdr& table : file.sections()) {
    if (table.sh_type != SHT_SYMTAB) continue;
    for (const Elf64_Sym& symbol : file.entries<Elf64_Sym>(table)) {
      const AddressRange range{base + symbol.st_value, base + symbol.st_value + symbol.st_size};
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || !any_contains(sections, range.first)) continue;
      const char* name = file.name_of(symbol, table);
      if (is_library_symbol(name)) {
        foreign_.push_back(range);
      } else {
        // A static library of the model's is linked after the engine, so only its symbols tell its variables.
        ranges_.push_back(range);
        named_.push_back({range, readable_variable_name(name)});
      }
    }
  }
  if (!is_executable) return;
  add_copied_variables(file, base, foreign_);
  thread_locals_ = thread_locals_of(file, object);
}

bool ModelVariables::contains(Address address) const {
  return any_contains(ranges_, address) && !any_contains(foreign_, address);
}

const ModelVariables::Variable* ModelVariables::find(Address address) const {
  const auto next =
      std::ranges::upper_bound(named_, address, {}, [](const Variable& each) { return each.range.first; });
  return next != named_.begin() && std::prev(next)->range.contains(address) ? &*std::prev(next) : nullptr;
}

Address ModelVariables::thread_local_base() {
  Address base = 0;
  // The executable comes first.
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        *static_cast<Address*>(result) = address_of(object->dlpi_tls_data);
        return 1;
      },
      &base);
  return base;
}

}  // namespace tw::engine
