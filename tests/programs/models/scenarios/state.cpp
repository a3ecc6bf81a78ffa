// Every way in which an LP can keep state, under constant rollback.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <new>
#include <span>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "scenario.hpp"

namespace {

constexpr std::size_t kMebibyte = 1 << 20;

void require_aligned(tw::Context& ctx, const void* address, std::size_t alignment) {
  // Volatile, or the compiler would take the promised alignment on trust.
  const volatile auto bits = reinterpret_cast<std::uintptr_t>(address);
  ctx.require(bits != 0 && bits % alignment == 0, "misaligned");
}

struct Stateless {
  Stateless(tw::Context& /*ctx*/, const Setup& /*setup*/) {}
};

/// Keeps strings in blocks from each of the C library's allocators.
class CHeap : Stateless {
 public:
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) {
    char*& text = texts_.at(hash % texts_.size());
    const std::size_t length = text == nullptr ? 0 : std::strlen(text);
    for (std::size_t i = 0; i < length; i += 7) hash = mix(hash, text[i]);
    const std::size_t size = 1 + (hash >> 8) % (std::size_t{8} << (hash >> 4) % 12);
    if (hash % 3 == 0) {
      text = static_cast<char*>(std::realloc(text, size + 1));
      if (size > length) std::memset(text + length, 'r', size - length);
      text[size] = 0;
    } else {
      std::free(text);
      text = allocate(ctx, hash, size);
    }
    return hash;
  }

 private:
  static char* allocate(tw::Context& ctx, std::uint64_t hash, std::size_t size) {
    const std::string letters(size, static_cast<char>('a' + hash % 26));
    const std::size_t alignment = std::size_t{16} << (hash >> 40) % 10;
    void* block = nullptr;
    switch ((hash >> 32) % 6) {
      case 0:
        return strdup(letters.c_str());
      case 1:
        return strndup(letters.c_str(), size / 2);
      case 2:
        return static_cast<char*>(std::memcpy(std::calloc(size + 1, 1), letters.data(), size / 2));
      case 3:
        require_aligned(ctx, block = std::malloc(size + 1), alignof(std::max_align_t));
        break;
      case 4:
        require_aligned(ctx, block = std::aligned_alloc(alignment, (size / alignment + 1) * alignment), alignment);
        break;
      default:
        ctx.require(posix_memalign(&block, alignment, size + 1) == 0, "posix_memalign failed");
        require_aligned(ctx, block, alignment);
    }
    return static_cast<char*>(std::memcpy(block, letters.c_str(), size + 1));
  }

  std::array<char*, 16> texts_{};
};

/// Keeps its state behind each form of `new`, and in classes whose code is inside the standard library.
class CppHeap : Stateless {
 public:
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) {
    list_.push_back(hash);
    if (list_.size() > hash % 20) list_.pop_front();
    for (const std::uint64_t each : list_) hash = mix(hash, each);
    hash = mix(hash, table_[hash % 100] += hash);
    table_.erase(hash % 100);

    log_ << hash % 1000 << ' ';
    hash = mix(hash, log_.view().size());
    if (hash % 64 == 0) log_ = {};

    if (hash % 4 == 0) page_ = std::make_unique<Page>(Page{page_->value + hash});
    require_aligned(ctx, page_.get(), alignof(Page));
    if (hash % 5 == 0) array_.reset(new (std::nothrow) std::uint64_t[1 + hash % 50]{hash});
    if (hash % 6 == 0) recall_ = [kept = std::make_shared<std::uint64_t>(hash)] { return ++*kept; };
    return mix(hash, ++page_->value + ++array_[0] + recall_());
  }

 private:
  struct alignas(4096) Page {
    std::uint64_t value;
  };

  std::list<std::uint64_t> list_;
  std::unordered_map<std::uint64_t, std::uint64_t> table_;
  std::ostringstream log_;
  std::unique_ptr<Page> page_ = std::make_unique<Page>();
  std::unique_ptr<std::uint64_t[]> array_ = std::make_unique<std::uint64_t[]>(1);
  std::function<std::uint64_t()> recall_ = [] { return 0; };
};

/// Each table is first built by some event in mid-run, which may well be rolled back.
struct LocalStatics : Stateless {
  using Stateless::Stateless;

  template <int Number>
  static std::uint64_t look_up(std::uint64_t hash) {
    static const std::vector<std::string> table(100, std::string(50, 'a' + Number));
    return mix(hash, table.at(hash % 100).at(hash % 50));
  }

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    constexpr std::array kTables{look_up<0>, look_up<1>, look_up<2>, look_up<3>, look_up<4>, look_up<5>};
    const std::vector<std::uint64_t> litter(hash % 1000 + 1, hash);
    return kTables.at(hash % std::min(1 + static_cast<std::size_t>(ctx.now() / 10), kTables.size()))(litter.back());
  }
};

struct CaughtExceptions : Stateless {
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) {
    try {
      throw std::runtime_error("a message too long to be kept inline: " + std::to_string(hash));
    } catch (const std::runtime_error& error) {
      ctx.poll();
      last += error.what();
    }
    if (last.size() > 500) last.clear();
    return mix(hash, last.size());
  }

  std::string last;
};

struct DeepStack : Stateless {
  using Stateless::Stateless;

  [[gnu::noinline]] std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    volatile std::uint8_t frame[7 * kMebibyte];
    for (std::size_t i = 0; i < sizeof frame; i += 4096) frame[i] = static_cast<std::uint8_t>(hash + i / 4096);
    ctx.print("{:x}", hash % 16);
    for (std::size_t i = 0; i < sizeof frame; i += 4096) hash = mix(hash, frame[i]);
    return hash;
  }
};

template <std::size_t Alignment>
struct alignas(Alignment) OverAligned : Stateless {
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) {
    require_aligned(ctx, this, Alignment);
    return sum += hash;
  }

  std::uint64_t sum = 0;
};

void add_over_aligned(tw::Model& model, const Setup& setup) {
  model.add<Courier<OverAligned<8>>>(1, setup);
  model.add<Courier<OverAligned<64>>>(3, setup);
  model.add<Courier<OverAligned<8192>>>(3, setup);
}

/// Prints its first draws, and then steers by its generator and by a stream.
struct Gambler {
  Gambler(tw::Context& ctx, const Setup& /*setup*/) : stream(ctx.random_stream(0)) {
    ctx.print("draws {} {} {} {}\n", ctx.random()(), stream(), ctx.random_stream(1)(), ctx.random_stream(UINT32_MAX)());
  }

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) {
    ctx.require(ctx.random_stream(7)() == ctx.random_stream(7)(), "a stream depends on more than its number");
    return mix(hash, hash % 2 == 0 ? stream() : static_cast<std::uint64_t>(ctx.random().normal(1e6, 1e3)));
  }

  tw::Random stream;
};

/// LP 3 grows to --size MiB, at once if --place is its constructor, and keeps writing to all of it.
class Hoarder {
 public:
  Hoarder(tw::Context& ctx, const Setup& setup) : mebibytes_(ctx.self() == 3 ? setup.size : 0) {
    if (setup.place == "constructor") grow(mebibytes_);
  }

  std::uint64_t operator()(tw::Context& /*ctx*/, std::uint64_t hash) {
    grow(16);
    for (std::vector<std::uint64_t>& block : blocks_) {
      for (std::size_t i = 0; i < block.size(); i += 512) hash = block[i] = mix(block[i], hash);
    }
    return hash;
  }

 private:
  void grow(std::size_t most) {
    for (; most > 0 && blocks_.size() < mebibytes_; --most) blocks_.emplace_back(kMebibyte / 8, 1);
  }

  std::size_t mebibytes_;
  std::vector<std::vector<std::uint64_t>> blocks_;
};

/// Each event touches one of --size entries, so a checkpoint costs as much as thousands of events.
struct Ledger {
  Ledger(tw::Context& /*ctx*/, const Setup& setup) : entries(setup.size) {}

  std::uint64_t operator()(tw::Context& /*ctx*/, std::uint64_t hash) { return entries[hash % entries.size()] += hash; }

  std::vector<std::uint64_t> entries;
};

/// Allocates and frees a mebibyte in each event.
struct Churner : Stateless {
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& /*ctx*/, std::uint64_t hash) {
    const std::uint64_t before = block.empty() ? 0 : block.back();
    block = std::vector<std::uint64_t>(kMebibyte / 8 + hash % 4096, hash);
    return mix(hash, before);
  }

  std::vector<std::uint64_t> block;
};

/// Takes over blocks that the build function made, and frees one in each event.
class Heir {
 public:
  static constexpr std::size_t kBlocks = 400;
  /// Each LP's blocks in turn. The place of a block in the list tells how it was allocated.
  static inline std::vector<char*> estate;

  static char* make(std::size_t place) {
    if (place % 4 == 3) return realpath("/", nullptr);
    // The C library gives so large a block a mapping of its own.
    const std::size_t bytes = place % 100 < 4 ? kMebibyte : 40;
    char* block = place % 4 == 0 ? new char[bytes] : static_cast<char*>(std::malloc(bytes));
    block[0] = static_cast<char>(place);
    return block;
  }

  Heir(tw::Context& ctx, const Setup& /*setup*/) : next_(ctx.self() * kBlocks), end_(next_ + kBlocks) {}

  std::uint64_t operator()(tw::Context& /*ctx*/, std::uint64_t hash) {
    if (next_ == end_) return hash;
    const std::size_t place = next_++;
    char* volatile block = estate[place];  // Volatile, or GCC takes the forms below for a mismatch.
    hash = mix(hash, block[0]);
    if (place % 4 == 0) {
      delete[] block;
    } else {
      std::free(place % 4 == 1 ? std::realloc(block, 100) : block);
    }
    return hash;
  }

 private:
  std::size_t next_;
  std::size_t end_;
};

void add_heirs(tw::Model& model, const Setup& setup) {
  for (std::size_t place = 0; place < setup.lps * Heir::kBlocks; ++place) Heir::estate.push_back(Heir::make(place));
  populate<Courier<Heir>>(model, setup);
}

/// Frees, in each event, a block that the C library allocated in it.
struct LibcUser : Stateless {
  using Stateless::Stateless;

  std::uint64_t operator()(tw::Context& /*ctx*/, std::uint64_t hash) const {
    char* text = nullptr;
    std::size_t length = 0;
    std::FILE* stream = open_memstream(&text, &length);
    std::fprintf(stream, "%4000d", 1);
    std::fclose(stream);
    std::free(text);
    return mix(hash, length);
  }
};

}  // namespace

Scenarios state_scenarios() {
  return {{"c-heap", populate<Courier<CHeap>>},
          {"cpp-heap", populate<Courier<CppHeap>>},
          {"local-statics", populate<Courier<LocalStatics>>},
          {"caught-exceptions", populate<Courier<CaughtExceptions>>},
          {"deep-stack", populate<Courier<DeepStack>>},
          {"over-aligned", add_over_aligned},
          {"random", populate<Courier<Gambler>>},
          {"hoard", populate<Courier<Hoarder>>},
          {"ledger", populate<Courier<Ledger>>},
          {"churn", populate<Courier<Churner>>},
          {"heirs", add_heirs},
          {"libc-blocks", populate<Courier<LibcUser>>}};
}
