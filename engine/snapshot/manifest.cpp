#include "engine/snapshot/manifest.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/job/checksum.hpp"

namespace tw::engine {
namespace {

using Json = nlohmann::json;

std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string hex(std::uint64_t value) { return fmt::format("{:016x}", value); }

std::string hex(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

std::uint64_t from_hex(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
  if (error != std::errc{} || end != text.end()) throw std::runtime_error("snapshot.json holds a malformed number");
  return value;
}

std::uint64_t hex_at(const Json& json, const char* key) { return from_hex(json.at(key).get<std::string>()); }

std::string bits_of(Time time) { return hex(std::bit_cast<std::uint64_t>(time)); }

Time time_at(const Json& json, const char* key) { return std::bit_cast<Time>(hex_at(json, key)); }

/// Over keys and values alone, so that it does not depend on how a JSON library writes them.
void add_to(Checksum& checksum, const Json& json) {
  const std::string_view end{"\0", 1};
  if (!json.is_structured()) {
    checksum.add(json.is_string() ? json.get<std::string>() : dump(json)).add(end);
    return;
  }
  for (const auto& [key, value] : json.items()) add_to(checksum.add(key).add(end), value);
}

std::uint64_t checksum_of(const Json& body) {
  Checksum checksum;
  add_to(checksum, body);
  return checksum.value();
}

std::string plain_name(const Json& json) {
  auto name = json.get<std::string>();
  if (name.empty() || name.front() == '.' || name.find('/') != std::string::npos) {
    throw std::runtime_error("snapshot.json names a file outside its folder");
  }
  return name;
}

Json branch_json(const Branch& branch) {
  Json changes = Json::array();
  for (const Branch::Change& each : branch.changes) {
    changes.push_back({{"what", each.what}, {"to", each.to}});
    if (each.from) changes.back()["from"] = *each.from;
  }
  return {{"parent", branch.parent},
          {"time_bits", bits_of(branch.time)},
          {"digest", hex(branch.digest)},
          {"constructor_seed", hex(branch.constructor_seed)},
          {"changes", changes}};
}

Branch read_branch(const Json& json) {
  Branch branch{
      json.at("parent"), time_at(json, "time_bits"), hex_at(json, "digest"), hex_at(json, "constructor_seed"), {}};
  for (const Json& each : json.at("changes")) {
    branch.changes.push_back({each.at("what"), std::nullopt, each.at("to")});
    if (each.contains("from")) branch.changes.back().from = each.at("from").get<std::string>();
  }
  return branch;
}

Manifest read_body(const Json& body, int format) {
  Manifest manifest;
  manifest.format = format;
  for (const Json& each : body.at("identity")) manifest.identity.push_back({each.at("what"), each.at("value")});
  for (const Json& each : body.at("event_types")) manifest.event_types.push_back({each.at("name"), each.at("size")});
  manifest.folder = plain_name(body.at("folder"));
  for (const Json& each : body.at("parts")) {
    manifest.parts.push_back({plain_name(each.at("file")), each.at("first_lp"), each.at("lps"), each.at("events"),
                              each.at("bytes"), hex_at(each, "checksum")});
    // The checksum does not cover the number of the format.
    if (each.contains("offset") != manifest.lists_ids())
      throw std::runtime_error("snapshot.json is damaged: its format is wrong");
    manifest.parts.back().offset = each.value("offset", std::uint64_t{0});
  }
  for (const Json& each : body.at("tables")) {
    manifest.tables.push_back({each.at("path"), each.at("bytes"), hex_at(each, "tail_checksum")});
  }
  manifest.totals.committed = body.at("committed");
  manifest.totals.digest = hex_at(body, "digest");
  manifest.totals.last_time = time_at(body, "last_time_bits");
  if (body.contains("saved_at_bits")) manifest.saved_at = time_at(body, "saved_at_bits");
  if (body.contains("branch")) manifest.branch = read_branch(body.at("branch"));
  const std::string digits = body.at("statistics");
  std::vector<std::byte> statistics;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    statistics.push_back(static_cast<std::byte>(from_hex(std::string_view{digits}.substr(at, 2))));
  }
  manifest.totals.statistics = Statistics::decode(statistics);
  return manifest;
}

}  // namespace

std::string Manifest::as_stored(const std::string& text) { return Json::parse(dump(text)); }

std::string Manifest::text() const {
  Json body{{"identity", Json::array()},
            {"event_types", Json::array()},
            {"folder", folder},
            {"parts", Json::array()},
            {"tables", Json::array()},
            {"committed", totals.committed},
            {"digest", hex(totals.digest)},
            {"last_time_bits", bits_of(totals.last_time)},
            {"statistics", hex(totals.statistics.encode())}};
  if (saved_at) body["saved_at_bits"] = bits_of(*saved_at);
  if (branch) body["branch"] = branch_json(*branch);
  for (const Fact& fact : identity) body["identity"].push_back({{"what", fact.what}, {"value", fact.value}});
  for (const EventType& type : event_types) body["event_types"].push_back({{"name", type.name}, {"size", type.size}});
  for (const Part& part : parts) {
    body["parts"].push_back({{"file", part.file},
                             {"first_lp", part.first_lp},
                             {"lps", part.lps},
                             {"events", part.events},
                             {"bytes", part.bytes},
                             {"checksum", hex(part.checksum)}});
    if (lists_ids()) body["parts"].back()["offset"] = part.offset;
  }
  for (const TableMark& table : tables) {
    body["tables"].push_back(
        {{"path", table.path}, {"bytes", table.bytes}, {"tail_checksum", hex(table.tail_checksum)}});
  }
  body = Json::parse(dump(body));
  return dump({{"format", format}, {"checksum", hex(checksum_of(body))}, {"snapshot", body}}, 1) + "\n";
}

Manifest Manifest::parse(std::string_view text) try {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) throw std::runtime_error("snapshot.json is damaged: it is nested too deeply");
    return true;
  };
  const Json whole = Json::parse(text, shallow);
  if (whole.at("format") != kConsecutiveFormat && whole.at("format") != kListingFormat) {
    throw std::runtime_error(
        fmt::format("it has format {}, and this release reads formats 1 and 2", dump(whole.at("format"))));
  }
  if (hex_at(whole, "checksum") != checksum_of(whole.at("snapshot"))) {
    throw std::runtime_error("snapshot.json is damaged: its checksum is wrong");
  }
  return read_body(whole.at("snapshot"), whole.at("format"));
} catch (const Json::exception& error) {
  throw std::runtime_error(fmt::format("snapshot.json is damaged: {}", error.what()));
}

}  // namespace tw::engine
