#include "engine/snapshot/lp_images.hpp"

#include <map>

#include "engine/job/packing.hpp"
#include "engine/snapshot/stored_lp.hpp"

namespace tw::engine {
namespace {

void append(std::string& to, std::span<const std::byte> bytes) {
  to.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// Calls `take(head, bytes)` for each record that `Records::add` wrote.
template <class Head, class Take>
void for_each_record(const std::string& records, Take take) {
  for (auto left = std::as_bytes(std::span{records}); !left.empty();) {
    detail::Reader reader{left};
    const auto head = read_value<Head>(reader);
    const auto size = read_value<std::uint64_t>(reader);
    left = left.last(reader.bytes_left());
    take(head, left.first(size));
    left = left.subspan(size);
  }
}

class Records {
 public:
  template <class Head>
  void add(std::string& to, const Head& head, std::span<const std::byte> bytes) {
    encoded_.clear();
    encoder_(head, std::uint64_t{bytes.size()});
    append(to, encoded_.bytes());
    append(to, bytes);
  }

 private:
  detail::ByteSink encoded_;
  detail::Writer encoder_{encoded_};
};

/// By new owner, over all ranks.
using Images = std::map<std::uint32_t, LpImage>;

std::optional<Halt> write_images(Worker& worker, const Placement& next, Images& images) {
  Records records;
  worker.tidy_pending().for_each([&](const Event& event) {
    records.add(images[next.worker_of(event.destination)].events, StoredEvent::of(event), payload_of(event));
  });
  return save_lps(worker, worker.ids(), [&](LpId lp, std::span<const std::byte> state) {
    records.add(images[next.worker_of(lp)].lps, lp, state);
  });
}

std::optional<Halt> read_images(Worker& worker, const std::vector<LpImage>& images) {
  PendingSet& pending = worker.tidy_pending();
  std::vector<std::pair<LpId, std::span<const std::byte>>> states;
  for (const LpImage& image : images) {
    if (image.worker != worker.index()) continue;
    for_each_record<StoredEvent>(image.events, [&](const StoredEvent& stored, std::span<const std::byte> payload) {
      Event event = stored.event(static_cast<std::uint16_t>(stored.type));
      set_payload(event, payload, worker.records().account);
      pending.push(event);
    });
    for_each_record<LpId>(image.lps,
                          [&](LpId lp, std::span<const std::byte> state) { states.emplace_back(lp, state); });
  }
  std::ranges::sort(states, {}, [](const auto& each) { return each.first; });
  return load_lps(worker, worker.ids(),
                  [&, next = std::size_t{0}](LpId /*lp*/) mutable { return states.at(next++).second; });
}

}  // namespace

std::optional<Halt> send_lps(const RankState& rank, WorkerSet& workers, const Placement& next,
                             std::vector<LpImage>& images) {
  std::vector<Images> written(workers.size());
  if (std::optional<Halt> halt = workers.least_halt([&](Worker& worker) {
        return write_images(worker, next, written[static_cast<std::size_t>(worker.index())]);
      })) {
    return halt;
  }

  const auto threads = static_cast<std::uint32_t>(rank.job.settings.threads);
  std::vector<comm::Parcel> parcels;
  for (Images& each : written) {
    while (!each.empty()) {
      auto image = each.extract(each.begin());
      image.mapped().worker = static_cast<int>(image.key() % threads);
      parcels.push_back({static_cast<int>(image.key() / threads), pack(image.mapped())});
    }
  }
  for (comm::Bytes& bytes : rank.job.cluster.exchange(std::move(parcels)))
    images.push_back(unpack<LpImage>(std::exchange(bytes, {})));
  return std::nullopt;
}

std::optional<Halt> receive_lps(WorkerSet& workers, const std::vector<LpImage>& images) {
  return workers.least_halt([&](Worker& worker) { return read_images(worker, images); });
}

}  // namespace tw::engine
