#include "engine/worker/stream_state.hpp"

#include "engine/host/standard_streams.hpp"

namespace tw::engine {

StreamState::StreamState(Stream its_stream) : stream(its_stream), numbers(numbers_of(its_stream)) {
  std::visit(
      [&](const auto* ios) {
        locale = ios->getloc();
        buffer = ios->rdbuf();
        tie = ios->tie();
      },
      stream);
}

StreamState::Numbers StreamState::numbers_of(Stream stream) {
  return std::visit(
      [](const auto* ios) {
        return Numbers{ios->flags(), ios->width(), ios->precision(), ios->fill(), ios->rdstate(), ios->exceptions()};
      },
      stream);
}

bool StreamState::objects_are_current() const {
  // `getloc` would copy the locale, and so write a count that all workers share.
  return std::visit(
      [&](const auto* ios) { return ios->rdbuf() == buffer && ios->tie() == tie && ios->_M_getloc() == locale; },
      stream);
}

void StreamState::restore() const {
  std::visit(
      [&]<class Char>(std::basic_ios<Char>* ios) {
        ios->exceptions(std::ios::goodbit);
        if (ios->rdbuf() != buffer) ios->rdbuf(static_cast<std::basic_streambuf<Char>*>(buffer));
        if (ios->_M_getloc() != locale) ios->imbue(locale);
        ios->tie(static_cast<std::basic_ostream<Char>*>(tie));
        ios->flags(static_cast<std::ios::fmtflags>(numbers[kFlags]));
        ios->width(numbers[kWidth]);
        ios->precision(numbers[kPrecision]);
        ios->fill(static_cast<Char>(numbers[kFill]));
        ios->clear(static_cast<std::ios::iostate>(numbers[kErrorBits]));
        try {
          ios->exceptions(static_cast<std::ios::iostate>(numbers[kExceptions]));
        } catch (const std::ios::failure&) {
          // The mask is set all the same. It covers an error bit that the stream already had.
        }
      },
      stream);
}

StandardStreamStates::StandardStreamStates() {
  for (std::ostream* stream : standard_streams().narrow) states_.emplace_back(stream);
  for (std::wostream* stream : standard_streams().wide) states_.emplace_back(stream);
}

void StandardStreamStates::restore() const {
  for (const StreamState& state : states_) {
    if (!state.is_current()) state.restore();
  }
}

}  // namespace tw::engine
