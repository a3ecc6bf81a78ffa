#include <cmath>
#include <tw/stock.hpp>
#include <utility>

namespace tw {

Stock::Stock(double capacity, double amount, const Usage& usage)
    : Facility("tw::Stock", capacity, usage), capacity_(capacity) {
  apply(checked(amount));
}

bool Stock::Changing::attempt() { return static_cast<Stock&>(facility()).apply(change_); }

void Stock::run(detail::Scheduler& scheduler) {
  if (!serve_first(takers_, scheduler)) serve_first(putters_, scheduler);
}

double Stock::checked(double amount) const {
  if (amount >= 0 && amount <= capacity_ && std::isfinite(amount)) return amount;
  fail("gave",
       fmt::format(" an amount of {}, which must be finite and from 0 to its capacity of {}", amount, capacity_));
}

bool Stock::try_change(const detail::Line& line, double change) {
  check_owner();
  return note_attempt(line.would_lead(0) && apply(change));
}

bool Stock::apply(double change) {
  const double after = amount_ + change;
  if (after < 0 || after > capacity_ || std::isinf(after)) return false;
  // `after` is rounded, so a level that summed the changes would drift from the amount.
  note_use(-std::exchange(amount_, after));
  note_use(after);
  look_again();
  return true;
}

}  // namespace tw
