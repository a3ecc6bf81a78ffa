// Zeroed pages straight from the kernel.
#pragma once

#include <cstddef>
#include <utility>

namespace tw::engine {

/// A page lands on the NUMA node of the thread that first writes it, and goes back to the system with the mapping.
class Mapping {
 public:
  /// Huge pages make dense use faster, and sparse use take more memory.
  enum class Use { dense, sparse };

  Mapping() = default;
  /// Throws std::bad_alloc.
  explicit Mapping(std::size_t bytes, Use use = Use::dense);
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tw::engine
