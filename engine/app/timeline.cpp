// The timeline, in the Trace Event Format that Perfetto and Chrome read.
#include <fmt/format.h>

#include "engine/app/report.hpp"
#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

using Kind = TimelineRecord::Kind;

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

/// The viewers take process and thread 0 for the kernel's, and want each thread's number to be unique.
std::string track(std::uint32_t worker, int threads) {
  return fmt::format(R"("pid":{},"tid":{})", worker / static_cast<std::uint32_t>(threads) + 1, worker + 1);
}

std::string fields(const TimelineRecord& record, const std::vector<std::string>& event_names) {
  const std::string place = fmt::format(R"("args":{{"lp":{},"time":{})", record.lp, record.time);
  switch (record.kind) {
    case Kind::event:
      return fmt::format(R"("ph":"X","cat":"event","name":{},"dur":{:.3f},{}}})", event_names[record.event_type],
                         static_cast<double>(record.duration_ns) / 1e3, place);
    case Kind::suspension:
    case Kind::abandon:
      return fmt::format(R"("ph":"i","cat":"engine","name":"{}",{},"event":{}}})",
                         record.kind == Kind::abandon ? "abandon" : "suspension", place,
                         event_names[record.event_type]);
    case Kind::rollback:
      return fmt::format(R"("ph":"i","cat":"engine","name":"rollback",{},"undone":{}}})", place, record.undone);
    case Kind::full:
      break;
  }
  return fmt::format(R"("ph":"i","cat":"engine","name":"timeline full",{}}})", place);
}

}  // namespace

void write_timeline(const Report& report, OutputFile& file) {
  std::vector<std::string> event_names;
  for (const EventType& each : event_types()) event_names.push_back(json_string(readable_name(*each.type)));

  const int threads = report.layout.threads;
  file.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  for (int worker = 0; worker < report.layout.ranks * threads; ++worker) {
    const auto name = [&](std::string_view what, std::string_view noun, int number) {
      return fmt::format(R"({{{},"ph":"M","name":"{}_name","args":{{"name":"{} {}"}}}})",
                         track(static_cast<std::uint32_t>(worker), threads), what, noun, number);
    };
    file.write(worker == 0 ? "\n" : ",\n");
    if (worker % threads == 0) file.write(name("process", "rank", worker / threads) + ",\n");
    file.write(name("thread", "worker", worker % threads));
  }
  for (const TimelineRecord& record : report.result.profile.timeline) {
    file.write(fmt::format(",\n{{{},\"ts\":{:.3f},{}}}", track(record.worker, threads),
                           static_cast<double>(record.start_ns) / 1e3, fields(record, event_names)));
  }
  file.write("\n]}\n");
}

}  // namespace tw::engine
