#include "engine/output/spool.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace tw::engine {
namespace {

std::string temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  // Unlike /tmp, this one is seldom held in memory.
  return named != nullptr && *named != '\0' ? named : "/var/tmp";
}

}  // namespace

void Spool::append(std::span<const std::byte> records) {
  if (!failure_.empty()) return;
  appended_bytes_ += records.size();
  if (appended_bytes_ <= most_in_memory_bytes_) {
    memory_.insert(memory_.end(), records.begin(), records.end());
    return;
  }
  if (!file_) move_to_file();
  write_to_file(records);
}

void Spool::append(const Key& key, std::span<const Effect> effects) {
  while (!effects.empty()) {
    const auto part = effects.first(std::min(effects.size(), OutputRecord::kMaxTextBytes / sizeof(Effect)));
    const OutputRecord record{key, 0, kEffectsStream, part.size_bytes()};
    append(std::as_bytes(std::span{&record, 1}));
    append(std::as_bytes(part));
    effects = effects.subspan(part.size());
  }
}

void Spool::move_to_file() {
  std::string name = temporary_folder() + "/tw-spool-XXXXXX";
  const int descriptor = ::mkstemp(name.data());
  if (descriptor < 0) return note_failure();
  ::unlink(name.c_str());
  file_.reset(::fdopen(descriptor, "w+"));
  if (!file_) {
    note_failure();
    ::close(descriptor);
  }
  write_to_file(std::exchange(memory_, {}));
}

void Spool::write_to_file(std::span<const std::byte> bytes) {
  if (!failure_.empty() || bytes.empty()) return;
  if (std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) note_failure();
}

const std::optional<OutputRecord>& Spool::peek() {
  if (next_ || read_bytes_ == appended_bytes_ || !failure_.empty()) return next_;
  if (read_bytes_ == 0 && file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) note_failure();
  read(std::as_writable_bytes(std::span{&next_.emplace(), 1}));
  if (!failure_.empty()) next_.reset();
  return next_;
}

void Spool::take(std::vector<std::byte>& bytes) {
  const std::size_t size = std::exchange(next_, std::nullopt)->size;
  bytes.resize(bytes.size() + size);
  read(std::span{bytes}.last(size));
}

void Spool::read(std::span<std::byte> bytes) {
  if (!file_) {
    std::memcpy(bytes.data(), memory_.data() + read_bytes_, bytes.size());
  } else if (std::fread(bytes.data(), bytes.size(), 1, file_.get()) != 1) {
    note_failure();
  }
  read_bytes_ += bytes.size();
}

void Spool::note_failure() {
  const std::string cause = std::generic_category().message(errno);
  if (!failure_.empty()) return;
  failure_ = fmt::format("cannot keep the model's output in a temporary file in {} (see TMPDIR): {}",
                         temporary_folder(), cause);
}

}  // namespace tw::engine
