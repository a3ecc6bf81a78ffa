#include "engine/app/agreement.hpp"

#include <fmt/format.h>

#include <new>
#include <tw/types.hpp>

#include "engine/job/exit_status.hpp"

namespace tw::engine {
namespace {

/// The first error, whose message names its rank unless every rank has the same error.
Error first_error_with_rank(comm::Cluster& cluster, const Error& mine) {
  Error first = first_error(cluster, mine);
  if (!first) return first;
  const bool differs = mine.status != first.status || mine.message != first.message;
  if (cluster.sum(differs ? 1 : 0) == 0) return first;
  return first_error(cluster, {mine.status, fmt::format("rank {}: {}", cluster.rank(), mine.message)});
}

}  // namespace

Error error_from_exception() {
  try {
    throw;
  } catch (const InputError& error) {
    return {kStatusBadInput, error.what()};
  } catch (const comm::Unavailable& error) {
    return {kStatusBadInput, error.what()};
  } catch (const comm::NetworkError& error) {
    return {kStatusNoResource, error.what()};
  } catch (const std::bad_alloc&) {
    return {kStatusNoResource, "out of memory"};
  } catch (const std::exception& error) {
    return {kStatusModelFault, error.what()};
  } catch (...) {
    return {kStatusModelFault, "an exception that is not a std::exception was thrown"};
  }
}

Error attempt_together(comm::Cluster& cluster, const std::function<void()>& step) {
  Error mine;
  try {
    step();
  } catch (const comm::NetworkError&) {
    throw;
  } catch (...) {
    mine = error_from_exception();
  }
  return first_error_with_rank(cluster, mine);
}

Error compare_across_ranks(comm::Cluster& cluster, const std::vector<Fact>& mine) {
  detail::ByteSink sink;
  for (const Fact& fact : mine) detail::Writer{sink}(fact.what, fact.value);
  const comm::Bytes reference = cluster.broadcast(sink.bytes());
  return attempt_together(cluster, [&] {
    detail::Reader reader{reference};
    for (const auto& [subject, value, may_be_new, branchable] : mine) {
      if (reader.bytes_left() == 0 || read_list<std::string>(reader) != subject)
        throw InputError("the program is not the one on rank 0");
      if (const auto theirs = read_list<std::string>(reader); theirs != value) {
        throw InputError(fmt::format("{} is '{}' here but '{}' on rank 0; every rank must build the same model",
                                     subject, value, theirs));
      }
    }
  });
}

}  // namespace tw::engine
