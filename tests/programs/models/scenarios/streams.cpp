// The state of the C++ streams, and copies of standard output that are older than the run. In each scenario,
// --variant print writes the text that is expected through the engine.
#include <cstdio>
#include <cwchar>
#include <iomanip>
#include <iostream>
#include <locale>
#include <utility>

#include "scenario.hpp"

namespace {

std::FILE* const saved_file = stdout;
std::ostream global_stream{std::cout.rdbuf()};

template <class Char>
void write_formatted(std::basic_ostream<Char>& out, tw::LpId lp, std::uint64_t hash) {
  out << std::setw(4) << lp << std::hex << std::setfill(Char{'*'}) << std::setw(18) << hash << std::dec
      << std::setfill(Char{' '}) << std::setw(5) << hash % 1000 << '\n';
}

/// Formats a line in its constructor, in one event of --size, and in `finish`, and leaves the stream as it found it.
class Formatter {
 public:
  Formatter(tw::Context& ctx, const Setup& setup) : setup_(setup) { write(ctx, ctx.self()); }

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    if (hash % setup_.size == 0) write(ctx, hash);
    return hash;
  }

  void write(tw::Context& ctx, std::uint64_t hash) const {
    if (setup_.variant == "print") ctx.print("{:4}{:*>18x}{:5}\n", ctx.self(), hash, hash % 1000);
    if (setup_.variant == "cout") write_formatted(std::cout, ctx.self(), hash);
    if (setup_.variant == "wcout") write_formatted(std::wcout, ctx.self(), hash);
    if (setup_.variant == "own") write_formatted(global_stream, ctx.self(), hash);
  }

 private:
  const Setup& setup_;
};

class FormattingCourier : public Courier<Formatter> {
 public:
  FormattingCourier(tw::Context& ctx, const Setup& setup) : Courier(ctx, setup), last_(ctx, setup) {}
  void finish(tw::Context& ctx) const {
    for (std::uint64_t line = 0; line < 200; ++line) last_.write(ctx, line);
  }

 private:
  Formatter last_;
};

/// Prints in the state that it finds, and from time 2 on leaves behind the change that --variant names. The build
/// function sets the precision, and the constructors of the first and last LP each set a flag.
class Litterer {
 public:
  Litterer(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (ctx.self() == 0) std::cout << std::fixed;
    if (ctx.self() == ctx.lp_count() - 1) std::cout << std::boolalpha;
  }

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    const std::string& variant = setup_.variant;
    if (variant == "print") {
      ctx.print("{} {:.2f} true\n", hash, ctx.now());
    } else {
      std::cout << hash << ' ' << ctx.now() << ' ' << true << '\n';
    }
    ctx.require(std::cerr.good() && std::clog.precision() == 6, "the error streams are as they were");
    if (ctx.now() < 2) return hash;
    if (variant == "flags") std::cout << std::hex << std::noboolalpha;
    if (variant == "width") std::cout.width(30);
    if (variant == "precision") std::cout << std::setprecision(5);
    if (variant == "error") std::cout.setstate(std::ios::badbit);
    if (variant == "locale") std::cout.imbue({std::cout.getloc(), new Commas});
    if (variant == "buffer") std::cout.rdbuf(nullptr);
    if (variant == "cerr") std::cerr.setstate(std::ios::failbit);
    if (variant == "clog") std::clog.precision(3);
    return hash;
  }

 private:
  struct Commas : std::numpunct<char> {
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };

  const Setup& setup_;
};

struct Supply {};

/// LP 0 slowly supplies LP 1, which prints. Only speculation finds LP 1 unsupplied, and then spoils the stream as
/// --variant says.
class Customer {
 public:
  using Events = tw::Events<Tick, Supply>;

  Customer(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(1 + 0.5 * ctx.self(), Tick{}); }

  void on(tw::Context& /*ctx*/, const Supply& /*supply*/) { supplied_ = true; }
  void on(tw::Context& ctx, const Tick& /*tick*/) {
    ctx.schedule(1, Tick{});
    if (ctx.self() == 0) {
      hash_ = churn(hash_, 500'000);
      return ctx.send(1, 0.1, Supply{});
    }
    const volatile bool spoils = !std::exchange(supplied_, false);
    std::cout << 100 << ' ' << (spoils && setup_.variant == "null" ? nullptr : "served") << std::hex;
    if (spoils && setup_.variant == "throw") throw std::runtime_error("unsupplied");
    while (spoils && setup_.variant == "loop") ctx.poll();
    std::cout << ' ' << 255 << std::dec << '\n';
  }

 private:
  const Setup& setup_;
  bool supplied_ = false;
  std::uint64_t hash_ = 0;
};

/// Writes through each function in turn, to what the model saved before the run.
class Saver {
 public:
  static inline std::streambuf* buffer = nullptr;
  static inline std::wstreambuf* wide_buffer = nullptr;

  Saver(tw::Context& /*ctx*/, const Setup& setup) : setup_(setup) {}

  std::uint64_t operator()(tw::Context& ctx, std::uint64_t hash) const {
    const std::string word = std::to_string(hash);
    if (setup_.variant == "print") {
      ctx.print("{0} {0}{0}abc{0}de{0}f{1}ghij{1:300}k\n", word, hash % 100);
      return hash;
    }
    std::fprintf(saved_file, "%s ", word.c_str());
    std::fputs(word.c_str(), saved_file);
    std::fwrite(word.data(), 1, word.size(), saved_file);
    std::fputc('a', saved_file);
    std::putc('b', saved_file);
    putc_unlocked('c', saved_file);
    fputs_unlocked(word.c_str(), saved_file);
    ctx.print("d");
    buffer->sputc('e');
    buffer->sputn(word.data(), static_cast<std::streamsize>(word.size()));
    std::ostream{buffer} << 'f' << hash % 100 << std::flush;
    std::fputwc(L'g', saved_file);
    std::fputws(L"h", saved_file);
    wide_buffer->sputn(L"ij", 2);
    std::fwprintf(saved_file, L"%300d", static_cast<int>(hash % 100));
    std::fputs("k\n", saved_file);
    std::fflush(saved_file);
    return hash;
  }

 private:
  const Setup& setup_;
};

void add_savers(tw::Model& model, const Setup& setup) {
  if (setup.variant == "unsynchronised") std::ios::sync_with_stdio(false);
  Saver::buffer = std::cout.rdbuf();
  Saver::wide_buffer = std::wcout.rdbuf();
  std::cout << "before" << std::endl;
  // It leaves `stdout` with a buffer that has room.
  std::fputs("the run\n", stdout);
  populate<Courier<Saver>>(model, setup);
}

void add_litterers(tw::Model& model, const Setup& setup) {
  std::cout.precision(2);
  populate<Courier<Litterer>>(model, setup);
}

}  // namespace

Scenarios stream_scenarios() {
  return {{"format", populate<FormattingCourier>},
          {"litter", add_litterers},
          {"spoil", populate<Customer>},
          {"saved-output", add_savers}};
}
