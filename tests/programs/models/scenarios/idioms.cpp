// Everyday C++ in handlers: a kept Context, cereal's features, ids of other types, and events that hide a pointer.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cereal/types/base_class.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/polymorphic.hpp>
#include <cereal/types/vector.hpp>
#include <coroutine>
#include <functional>
#include <optional>
#include <variant>

#include "scenario.hpp"

namespace {

struct Draws {
  // NOLINTNEXTLINE(readability-identifier-naming): the language chooses this name.
  struct promise_type {
    std::uint64_t last = 0;
    Draws get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(std::uint64_t value) {
      last = value;
      return {};
    }
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
};

Draws draws(tw::Context& ctx) {
  for (;;) co_yield ctx.random()() + ctx.self();
}

using Draw = std::uint64_t (*)(tw::Context&);

/// Does all its work through the Context of its constructor, or with --variant given, through that of each call. The
/// low ids spend --size rounds on an event, so that they are interrupted and load sharing moves them.
class Keeper {
 public:
  using Events = tw::Events<Parcel>;

  Keeper(tw::Context& ctx, const Setup& setup, Draw in_library)
      : setup_(setup),
        kept_(ctx),
        in_library_(in_library),
        in_lambda_([&ctx] { return ctx.now(); }),
        draws_(draws(ctx)) {
    for (const std::uint64_t i : {1, 2}) ctx.schedule(0, Parcel{mix(ctx.self(), i)});
  }

  void on(tw::Context& given, const Parcel& parcel) {
    const bool keeps = setup_.variant != "given";
    tw::Context& ctx = keeps ? kept_ : given;
    hash_ = mix(hash_, parcel.hash);
    for (std::uint64_t round = 0; given.self() < given.lp_count() / 4 && round < setup_.size; ++round) {
      ctx.poll();
      hash_ = mix(hash_, ctx.self());
    }
    if (keeps) draws_.handle.resume();
    hash_ = mix(hash_, keeps ? draws_.handle.promise().last : given.random()() + given.self());
    hash_ = mix(hash_, in_library_(ctx) + static_cast<std::uint64_t>(keeps ? in_lambda_() : given.now()));
    ctx.count(setup_.counted);
    ctx.cancel(ctx.schedule(1, Parcel{}));
    ctx.send(hash_ % ctx.lp_count(), ctx.random().exponential(1), Parcel{hash_});
  }

  void finish(tw::Context& given) const {
    tw::Context& ctx = setup_.variant != "given" ? kept_ : given;
    ctx.print("{} ends at {} with {:016x}\n", ctx.self(), ctx.now(), hash_);
  }

 private:
  const Setup& setup_;
  tw::Context& kept_;
  Draw in_library_;
  std::function<tw::Time()> in_lambda_;
  Draws draws_;
  std::uint64_t hash_ = 0;
};

/// --place is the path of the library.
void add_keepers(tw::Model& model, const Setup& setup) {
  void* const library = dlopen(setup.place.c_str(), RTLD_NOW);
  if (library == nullptr) throw tw::InputError(dlerror());
  model.add<Keeper>(setup.lps, setup, reinterpret_cast<Draw>(dlsym(library, "draw")));
}

// These two remember the version that they were loaded with.

struct Unnumbered {
  std::uint64_t value = 0;
  std::uint32_t seen_version = 99;
  template <class Archive>
  void serialize(Archive& archive, std::uint32_t version) {
    archive(value);
    if (Archive::is_loading::value) seen_version = version;
  }
};

struct Numbered {
  std::vector<Unnumbered> parts;
  std::uint32_t seen_version = 99;
  template <class Archive>
  void save(Archive& archive, std::uint32_t /*version*/) const {
    archive(parts);
  }
  template <class Archive>
  void load(Archive& archive, std::uint32_t version) {
    archive(parts);
    seen_version = version;
  }
};

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual std::uint64_t area() const = 0;
  template <class Archive>
  void serialize(Archive& archive, std::uint32_t /*version*/) {
    archive(side);
  }
  std::uint64_t side = 0;
};

struct Square : Shape {
  [[nodiscard]] std::uint64_t area() const override { return side * side; }
  template <class Archive>
  void serialize(Archive& archive, std::uint32_t /*version*/) {
    archive(cereal::base_class<Shape>(this));
  }
};

struct Crate {
  Numbered numbered;
  std::shared_ptr<Shape> shape;
  std::shared_ptr<Shape> same_shape;
  template <class Archive>
  void serialize(Archive& archive, std::uint32_t /*version*/) {
    archive(numbered, shape, same_shape);
  }
};

/// Passes crates around, and keeps the last shape that it got.
class Packer {
 public:
  using Events = tw::Events<Crate>;

  Packer(tw::Context& ctx, const Setup& /*setup*/) { ctx.schedule(0, pack(ctx.self())); }

  void on(tw::Context& ctx, const Crate& crate) {
    ctx.require(crate.numbered.seen_version == 7 && crate.numbered.parts.at(1).seen_version == 0, "versions are kept");
    ctx.require(crate.shape == crate.same_shape, "two pointers to one object stay so");
    hash_.value = mix(hash_.value, crate.numbered.parts.at(1).value + (shape_ ? shape_->area() : 0));
    shape_ = crate.shape;
    ctx.send(hash_.value % ctx.lp_count(), ctx.random().exponential(1), pack(hash_.value));
  }

  void finish(tw::Context& ctx) const { ctx.print("{:016x}\n", hash_.value); }

  template <class Archive>
  void serialize(Archive& archive, std::uint32_t /*version*/) {
    archive(hash_, shape_);
  }

 private:
  static Crate pack(std::uint64_t hash) {
    const auto square = std::make_shared<Square>();
    square->side = hash;
    return {{{{1}, {hash}}}, square, square};
  }

  Unnumbered hash_;
  std::shared_ptr<Shape> shape_;
};

enum WideEnum : std::uint64_t { kOne = 1, kFar = (std::uint64_t{1} << 32) + 1 };

/// At time 1, sends to an id of the type that --variant names. With any other variant, all the ids are 1.
class Addresser {
 public:
  using Events = tw::Events<Tick, Parcel>;

  Addresser(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (ctx.self() == 0) ctx.schedule(1, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    const auto pick = [&]<class Id>(std::string_view variant, Id bad) {
      return setup_.variant == variant ? bad : Id{1};
    };
    ctx.send(pick("unsigned", std::uint64_t{kFar}), 1, Parcel{});
    ctx.send(pick("largest", UINT64_MAX), 1, Parcel{});
    ctx.send(pick("int", -1), 1, Parcel{});
    ctx.send<Parcel>(pick("long", 1 - (std::int64_t{1} << 32)), 1, {});
    ctx.send(pick("double", 4294967297.0), 1, Parcel{});
    ctx.send(setup_.variant == "enum" ? kFar : kOne, 1, Parcel{});
    const std::atomic<std::uint64_t> converts{pick("class", std::uint64_t{kFar})};
    ctx.send(converts, 1, Parcel{});
    ctx.send({1}, 1, Parcel{});
    constexpr auto member = &tw::Context::send<Parcel>;
    (ctx.*member)(1, 1, {});
  }
  void on(tw::Context& ctx, const Parcel& /*parcel*/) const { ctx.count(setup_.counted, ctx.self()); }

 private:
  const Setup& setup_;
};

template <class Member>
struct Holder {
  int before;
  Member member;
};

class Handle {
 public:
  explicit Handle(const void* target) : target_(target) {}
  [[nodiscard]] const void* target() const { return target_; }

 private:
  const void* target_;
};

struct Numbers {
  std::uint64_t whole;
  double real;
  std::optional<std::uint64_t> maybe;
  std::variant<std::uint64_t, double> either;
  std::array<std::optional<std::uint64_t>, 2> several;
};

using Text = std::optional<std::string_view>;
using Iterator = std::vector<int>::const_iterator;
using Either = std::variant<int, const char*>;
using Wrapped = std::reference_wrapper<const int>;

/// At times 1 to 3, sends an event that holds a pointer in the way that --variant names. The variant "numbers" sends
/// an address as each kind of number instead.
class Smuggler {
 public:
  using Events = tw::Events<Tick, Holder<Text>, Holder<const int&>, Holder<Iterator>, Holder<Either>, Holder<Wrapped>,
                            Holder<Handle>, Numbers>;

  Smuggler(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    for (const tw::Time time : {1, 2, 3}) ctx.schedule(time, Tick{});
  }

  void on(tw::Context& ctx, const Tick& /*tick*/) const {
    const std::string& variant = setup_.variant;
    if (variant == "optional") ctx.schedule(1, Holder<Text>{0, variant});
    if (variant == "reference") ctx.schedule(1, Holder<const int&>{0, values_[0]});
    if (variant == "iterator") ctx.schedule(1, Holder<Iterator>{0, values_.begin()});
    if (variant == "variant") ctx.schedule(1, Holder<Either>{0, "text"});
    if (variant == "wrapper") ctx.schedule(1, Holder<Wrapped>{0, values_[0]});
    if (variant == "private") ctx.schedule(1, Holder<Handle>{0, Handle{this}});
    if (variant != "numbers") return;
    const auto address = reinterpret_cast<std::uintptr_t>(this);
    ctx.schedule(1, Numbers{address, std::bit_cast<double>(address), address, address, {address, address}});
    ctx.schedule(1, Holder<Handle>{0, Handle{nullptr}});
  }
  template <class Other>
  void on(tw::Context& ctx, const Other& /*other*/) const {
    ctx.count(setup_.counted);
  }

 private:
  const Setup& setup_;
  std::vector<int> values_{1, 2, 3};
};

}  // namespace

CEREAL_CLASS_VERSION(Numbered, 7)
CEREAL_REGISTER_TYPE(Square)

Scenarios idiom_scenarios() {
  return {{"kept-context", add_keepers},
          {"cereal", populate<Packer>},
          {"wide-id", populate<Addresser>},
          {"hidden-pointer", populate<Smuggler>}};
}
