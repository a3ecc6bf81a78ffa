// The tables of an ELF file that the loader has already accepted.
#pragma once

#include <elf.h>

#include <cstddef>
#include <span>

namespace tw::engine {

/// A file that cannot be read, or whose section table has been removed, has no sections.
class ElfFile {
 public:
  explicit ElfFile(const char* path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  /// Whether these are the file's program headers.
  [[nodiscard]] bool has_segments(std::span<const Elf64_Phdr> headers) const;
  [[nodiscard]] std::span<const Elf64_Shdr> sections() const { return sections_; }
  [[nodiscard]] const char* name_of(const Elf64_Shdr& section) const { return text(section_names_, section.sh_name); }
  [[nodiscard]] const char* name_of(const Elf64_Sym& symbol, const Elf64_Shdr& table) const {
    return text(table.sh_link, symbol.st_name);
  }
  template <class Entry>
  [[nodiscard]] std::span<const Entry> entries(const Elf64_Shdr& section) const {
    return array<Entry>(section.sh_offset, section.sh_size / sizeof(Entry));
  }

 private:
  template <class Entry>
  [[nodiscard]] std::span<const Entry> array(std::size_t offset, std::size_t count) const {
    if (offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(Entry)) return {};
    return {reinterpret_cast<const Entry*>(bytes_.data() + offset), count};
  }
  [[nodiscard]] const char* text(std::size_t section, std::size_t offset) const;

  std::span<std::byte> bytes_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Shdr> sections_;
  std::size_t section_names_ = 0;
};

}  // namespace tw::engine
