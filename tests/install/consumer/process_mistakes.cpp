// Each macro turns on one mistake in a process that must not compile.
#include <string>
#include <tw/tw.hpp>

struct Letter {
  std::string text;
};

tw::Process postman(tw::Context& ctx, tw::Store<Letter>& bag, std::string text) {
  const Letter letter{text};
  co_await bag.put(letter);
#if defined(AWAITED_NUMBER)
  co_await 1.0;
#elif defined(AWAITED_VARIABLE)
  auto rest = ctx.wait(1);
  co_await rest;
#elif defined(CONDITION_AS_VALUE)
  co_await ctx.until(bag.size() == 0);
#elif defined(TEMPORARY_ITEM)
  co_await bag.put(Letter{text});
#elif defined(COPIED_CAPTURE)
  co_await ctx.until([text] { return text.empty(); });
#elif defined(FIRST_OF_A_NUMBER)
  co_await tw::first_of(bag.take(), 1.0);
#endif
  co_await ctx.wait(1);
}
