// Model code in a library that hides its symbols and is loaded with dlopen.
#include <tw/context.hpp>

extern "C" [[gnu::visibility("default")]] std::uint64_t draw(tw::Context& ctx) { return ctx.random()() + ctx.self(); }
