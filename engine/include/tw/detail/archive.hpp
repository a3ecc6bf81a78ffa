// cereal archives over plain bytes. cereal's own binary archives need an iostream, which costs more than an event.
#pragma once

#include <cereal/cereal.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <tw/detail/class_versions.hpp>
#include <type_traits>

namespace tw::detail {

/// A growing buffer whose memory is the engine's, never an LP's.
class ByteSink {
 public:
  ByteSink() = default;
  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;
  ~ByteSink();

  void write(const void* bytes, std::size_t count) {
    if (count > capacity_ - size_) grow(count);
    if (count != 0) std::memcpy(data_ + size_, bytes, count);
    size_ += count;
  }
  void clear() { size_ = 0; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {data_, size_}; }
  /// Writing more than this fails the running event.
  void limit_to(std::size_t bytes) { limit_ = bytes; }

 private:
  void grow(std::size_t more);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t limit_ = SIZE_MAX;
};

class Writer : public cereal::OutputArchive<Writer, cereal::AllowEmptyClassElision> {
 public:
  explicit Writer(ByteSink& sink) : OutputArchive(this), sink_(sink) {}
  void transfer(const void* bytes, std::size_t count) { sink_.write(bytes, count); }

 private:
  ByteSink& sink_;
};

class Reader : public cereal::InputArchive<Reader, cereal::AllowEmptyClassElision> {
 public:
  explicit Reader(std::span<const std::byte> bytes, std::optional<std::uint64_t> branch_seed = std::nullopt)
      : InputArchive(this), left_(bytes), branch_seed_(branch_seed) {}
  void transfer(void* bytes, std::size_t count) {
    if (count > left_.size()) throw std::runtime_error("serialize() read more than was written");
    if (count != 0) std::memcpy(bytes, left_.data(), count);
    left_ = left_.subspan(count);
  }
  [[nodiscard]] std::size_t bytes_left() const { return left_.size(); }
  /// If there is one, each `tw::Random` is re-keyed with it as it is loaded.
  [[nodiscard]] const std::optional<std::uint64_t>& branch_seed() const { return branch_seed_; }

 private:
  std::span<const std::byte> left_;
  std::optional<std::uint64_t> branch_seed_;
};

template <class Archive>
concept OurArchive = std::is_same_v<Archive, Writer> || std::is_same_v<Archive, Reader>;

template <class T>
std::enable_if_t<std::is_arithmetic_v<T>> save(Writer& archive, const T& value) {
  archive.transfer(&value, sizeof value);
}
template <class T>
std::enable_if_t<std::is_arithmetic_v<T>> load(Reader& archive, T& value) {
  archive.transfer(&value, sizeof value);
}
template <class T>
void save(Writer& archive, const cereal::BinaryData<T>& block) {
  archive.transfer(block.data, static_cast<std::size_t>(block.size));
}
template <class T>
void load(Reader& archive, cereal::BinaryData<T>& block) {
  archive.transfer(block.data, static_cast<std::size_t>(block.size));
}
template <OurArchive Archive, class T>
void serialize(Archive& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}
template <OurArchive Archive, class T>
void serialize(Archive& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}

}  // namespace tw::detail

CEREAL_REGISTER_ARCHIVE(tw::detail::Writer)
CEREAL_REGISTER_ARCHIVE(tw::detail::Reader)
CEREAL_SETUP_ARCHIVE_TRAITS(tw::detail::Reader, tw::detail::Writer)

namespace tw::detail {

template <class T>
concept Serializable =
    cereal::traits::is_output_serializable<T, Writer>::value && cereal::traits::is_input_serializable<T, Reader>::value;

}  // namespace tw::detail
