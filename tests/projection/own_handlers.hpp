// Puts one function in the place of all a model's handlers, so that it can charge virtual time around them.
#pragma once

#include <vector>

#include "engine/worker/activation.hpp"

namespace tw::projection {

class OwnHandlers {
 public:
  static void replace(const detail::Population& population, detail::HandlerFunction stand_in) {
    for (const detail::LpType& type : population.types()) {
      std::vector<detail::HandlerFunction>& its = own.emplace_back();
      // The population is the caller's own, and only shown as constant.
      for (auto& handler : const_cast<detail::LpType&>(type).handlers) {
        its.resize(std::max<std::size_t>(its.size(), handler.event_type + 1));
        its[handler.event_type] = std::exchange(handler.call, stand_in);
      }
    }
  }

  /// Calls the handler that was replaced.
  static void call(void* lp, Context& ctx, const detail::Event& event) {
    own[engine::Activation::current().lps().record(event.destination).type][event.type](lp, ctx, event);
  }

 private:
  /// By LP type, then event type.
  static inline std::vector<std::vector<detail::HandlerFunction>> own;
};

}  // namespace tw::projection
