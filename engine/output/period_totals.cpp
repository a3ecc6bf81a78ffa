#include "engine/output/period_totals.hpp"

#include <cmath>

#include "engine/job/packing.hpp"

namespace tw::engine {

void PeriodTotals::apply(const detail::Effect& effect, Time now) {
  if (effect.kind == detail::Effect::Kind::period_change) {
    sum.add(effect.value);
    timed_sum.add(effect.value, now);
  } else if (effect.kind == detail::Effect::Kind::period_count) {
    count += effect.amount;
  } else if (effect.kind == detail::Effect::Kind::period_observation) {
    // -0.0 counts as 0.0, or the minimum would depend on which came first.
    const double value = effect.value == 0 ? 0 : effect.value;
    ++count;
    sum.add(value);
    min = std::min(min, value);
    max = std::max(max, value);
  } else {
    const auto bin = static_cast<std::size_t>(effect.amount);
    if (bin >= bins.size()) bins.resize(bin + 1);
    ++bins[bin];
  }
}

void PeriodTotals::merge(const PeriodTotals& other) {
  count += other.count;
  sum.merge(other.sum);
  timed_sum.merge(other.timed_sum);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  bins.resize(std::max(bins.size(), other.bins.size()));
  for (std::size_t bin = 0; bin < other.bins.size(); ++bin) bins[bin] += other.bins[bin];
}

void PeriodTotals::encode(detail::Writer& writer) const {
  writer(count, min, max, bins);
  sum.encode(writer);
  timed_sum.encode(writer);
}

PeriodTotals PeriodTotals::decode(detail::Reader& reader) {
  PeriodTotals totals;
  reader(totals.count, totals.min, totals.max);
  if (std::isnan(totals.min) || std::isnan(totals.max)) throw std::runtime_error("damaged period");
  totals.bins = read_list<std::vector<std::uint64_t>>(reader);
  totals.sum = ExactSum::decode(reader);
  totals.timed_sum = ExactSum::decode(reader);
  return totals;
}

}  // namespace tw::engine
