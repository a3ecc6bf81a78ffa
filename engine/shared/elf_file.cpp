#include "engine/shared/elf_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "engine/state/trackers/descriptor.hpp"

namespace tw::engine {

ElfFile::ElfFile(const char* path) {
  const Descriptor file{open(path, O_RDONLY | O_CLOEXEC)};
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size < static_cast<off_t>(sizeof(Elf64_Ehdr))) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return;
  bytes_ = {static_cast<std::byte*>(start), static_cast<std::size_t>(size)};
  const Elf64_Ehdr& header = array<Elf64_Ehdr>(0, 1).front();
  segments_ = array<Elf64_Phdr>(header.e_phoff, header.e_phnum);
  sections_ = array<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  section_names_ = header.e_shstrndx;
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

bool ElfFile::has_segments(std::span<const Elf64_Phdr> headers) const {
  return std::ranges::equal(std::as_bytes(headers), std::as_bytes(segments_));
}

const char* ElfFile::text(std::size_t section, std::size_t offset) const {
  if (section >= sections_.size()) return "";
  const std::span<const char> all = entries<char>(sections_[section]);
  return offset < all.size() ? &all[offset] : "";
}

}  // namespace tw::engine
