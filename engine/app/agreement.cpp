#include "engine/app/agreement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <tw/types.hpp>

#include "engine/job/exit_status.hpp"
#include "engine/output/little_endian.hpp"

namespace tw::engine {
namespace {

constexpr const char* kSubject = "message between ranks";

comm::Bytes encode(const Error& error) {
  LittleEndianWriter writer;
  writer.put<std::int32_t>(error.status);
  writer.put_text(error.message);
  return writer.take();
}

Error decode(const comm::Bytes& bytes) {
  LittleEndianReader reader(bytes, kSubject);
  return {reader.get<std::int32_t>(), reader.get_text()};
}

Error agree(comm::Cluster& cluster, const Error& mine) {
  const std::vector<comm::Bytes> all = cluster.gather(encode(mine));
  Error first;
  for (std::size_t rank = 0; rank < all.size() && first.status == kStatusDone; ++rank) {
    first = decode(all[rank]);
    if (first.status != kStatusDone && std::ranges::count(all, all[rank]) != std::ssize(all)) {
      first.message = fmt::format("rank {}: {}", rank, first.message);
    }
  }
  return decode(cluster.broadcast(encode(first)));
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
  return agree(cluster, mine);
}

Error compare_across_ranks(comm::Cluster& cluster, const std::vector<Fact>& mine) {
  LittleEndianWriter writer;
  for (const auto& [subject, value, may_be_new] : mine) {
    writer.put_text(subject);
    writer.put_text(value);
  }
  const comm::Bytes reference = cluster.broadcast(writer.take());
  return attempt_together(cluster, [&] {
    LittleEndianReader reader(reference, kSubject);
    for (const auto& [subject, value, may_be_new] : mine) {
      if (reader.at_end() || reader.get_text() != subject) throw InputError("the program is not the one on rank 0");
      if (const std::string theirs = reader.get_text(); theirs != value) {
        throw InputError(fmt::format("{} is '{}' here but '{}' on rank 0; every rank must build the same model",
                                     subject, value, theirs));
      }
    }
  });
}

}  // namespace tw::engine
