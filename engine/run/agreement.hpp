// How the ranks come to one verdict, with one message.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "comm/cluster.hpp"

namespace tw::engine {

struct Verdict {
  int status = 0;
  std::string message;
};

/// What the exception being handled means for the run.
Verdict verdict_on_exception();

/// Runs `step` on every rank. If it throws on any, every rank gets the verdict of the first of those. A
/// comm::NetworkError passes through.
Verdict attempt_together(comm::Cluster& cluster, const std::function<void()>& step);

/// Subjects and their values, such as an option and what it was set to.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// Status 2 on every rank, naming the first subject on which some rank differs from rank 0.
Verdict compare_across_ranks(comm::Cluster& cluster, const Facts& mine);

}  // namespace tw::engine
