#include "source/recording/notes.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace sdt::recording {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostDoubts = 1000;
constexpr std::size_t kMostThreadNames = 1 << 18;
constexpr std::array<std::string_view, 6> kSiteKinds = {"marker", "switch",      "entry",
                                                        "return", "instruction", "line"};

void require(bool condition) {
  if (!condition) throw std::invalid_argument("a note of a recording");
}

// Names come from the traced file, and need not be UTF-8. So each byte stands as one character.
std::string escaped(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3f) : byte);
  }
  return text;
}

std::string text_at(const Json& object, const char* key) {
  const std::string text = object.value(key, "");
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_pair = (text[i] & 0x80) != 0 && i + 1 < text.size();
    bytes += is_pair ? static_cast<char>((text[i] & 3) << 6 | (text[i + 1] & 0x3f)) : text[i];
    if (is_pair) ++i;
  }
  return bytes;
}

template <typename Number>
Number number_at(const Json& object, const char* key) {
  const Json& number = object.at(key);
  require(number.is_number_unsigned() && number.get<std::uint64_t>() <= static_cast<Number>(-1));
  return number.get<Number>();
}

void put_type(Type type, Json& object) {
  object["type"] = type_name(type);
  object["size"] = type.size;
}

Type type_at(const Json& object) {
  const std::optional<Type> named = parse_type(object.value("type", ""));
  require(named.has_value());
  Type type = named.value_or(Type{});
  type.size = number_at<std::uint8_t>(object, "size");
  return type;
}

Json site_to_json(const RecordedSite& recorded) {
  const Site& site = recorded.site;
  Json object = {{"number", recorded.number},
                 {"kind", kSiteKinds[static_cast<std::size_t>(site.kind)]},
                 {"provider", escaped(site.provider)},
                 {"name", escaped(site.name)},
                 {"function", escaped(site.function)},
                 {"address", raw(site.address)},
                 {"args", Json::array()},
                 {"values", Json::array()},
                 {"stack", recorded.stack.has_value()},
                 {"frame", recorded.pairing.frame.has_value()}};
  if (recorded.pairing.goroutine) object["goroutine"] = true;
  if (recorded.pairing.returned) object["returned"] = true;
  if (site.span) object["span"] = site.span->is_start ? "start" : "end";
  if (is_function_probe(site.kind)) {
    const InFunction& function = site.in_function;
    object["in_function"] = {{"start", raw(function.start)},
                             {"body", escaped(function.body)},
                             {"tail_call", function.is_tail_call},
                             {"go", function.is_go},
                             {"stepped", function.is_single_stepped},
                             {"inlined", function.is_inlined},
                             {"short_name", escaped(function.short_name)}};
  }
  for (const Argument& argument : site.args) {
    Json each = {{"name", escaped(argument.name)}, {"spec", escaped(argument.spec)}};
    put_type(argument.type, each);
    if (!argument.written.empty()) each["written"] = escaped(argument.written);
    if (const auto* missing = std::get_if<Unavailable>(&argument.location);
        missing != nullptr && !missing->vector_register) {
      each["unavailable"] = escaped(missing->reason);
    }
    object["args"].push_back(std::move(each));
  }
  for (const ValueInfo& value : recorded.values) {
    Json each = {{"name", escaped(value.name)},
                 {"is_length", value.is_length},
                 {"zero_is_null", value.zero_is_null},
                 {"why_unreadable", escaped(value.why_unreadable)}};
    put_type(value.type, each);
    if (value.argument) each["arg"] = *value.argument;
    if (!value.expression.empty()) each["expression"] = escaped(value.expression);
    if (!value.reads.empty()) each["reads"] = escaped(value.reads);
    for (const std::string& text : value.failures)
      each["failures"].push_back({{"message", escaped(text)}});
    for (const auto& [number, name] : value.enumerators ? *value.enumerators : Enumerators{}) {
      each["enumerators"].push_back({{"value", number}, {"name", escaped(name)}});
    }
    object["values"].push_back(std::move(each));
  }
  return object;
}

void read_values(const Json& object, RecordedSite& recorded) {
  for (const Json& each : object.at("values")) {
    ValueInfo& value = recorded.values.emplace_back(
        ValueInfo{.name = text_at(each, "name"),
                  .type = type_at(each),
                  .slot = static_cast<std::uint8_t>(recorded.values.size()),
                  .is_length = each.value("is_length", false),
                  .zero_is_null = each.value("zero_is_null", false),
                  .why_unreadable = text_at(each, "why_unreadable"),
                  .expression = text_at(each, "expression"),
                  .reads = text_at(each, "reads")});
    for (const Json& failure : each.value("failures", Json::array()))
      value.failures.push_back(text_at(failure, "message"));
    Enumerators names;
    for (const Json& one : each.value("enumerators", Json::array()))
      names[number_at<std::uint64_t>(one, "value")] = text_at(one, "name");
    if (!names.empty()) value.enumerators = std::make_shared<Enumerators>(std::move(names));
    if (!each.contains("arg")) continue;
    value.argument = number_at<std::uint8_t>(each, "arg");
    require(value.argument < recorded.site.args.size());
  }
  if (object.value("stack", false)) recorded.stack = recorded.value_count();
  PairingSlots& slots = recorded.pairing;
  if (object.value("frame", false)) slots.frame = recorded.value_count();
  if (object.value("goroutine", false)) slots.goroutine = recorded.value_count();
  if (object.value("returned", false)) slots.returned = recorded.value_count();
  require(recorded.value_count() <= HIT_MAX_VALUES);
  if (!object.contains("span")) return;
  SpanHalf& half = recorded.site.span.emplace(SpanHalf{.is_start = object.at("span") == "start"});
  if (slots.frame) half.token = InMemory{};
  require(half.token || !recorded.site.args.empty());
}

RecordedSite site_from_json(const Json& object) {
  const auto* kind = std::find(kSiteKinds.begin(), kSiteKinds.end(), object.value("kind", ""));
  require(kind != kSiteKinds.end());
  RecordedSite recorded{.number = number_at<std::uint32_t>(object, "number"),
                        .site = {.kind = static_cast<SiteKind>(kind - kSiteKinds.begin()),
                                 .provider = text_at(object, "provider"),
                                 .name = text_at(object, "name"),
                                 .function = text_at(object, "function"),
                                 .address = LinkAddr{number_at<std::uint64_t>(object, "address")},
                                 .has_declared_types = true}};
  if (const auto function = object.find("in_function"); function != object.end()) {
    recorded.site.in_function = {.start = LinkAddr{number_at<std::uint64_t>(*function, "start")},
                                 .body = text_at(*function, "body"),
                                 .is_tail_call = function->value("tail_call", false),
                                 .is_go = function->value("go", false),
                                 .is_inlined = function->value("inlined", false),
                                 .short_name = text_at(*function, "short_name"),
                                 .is_single_stepped = function->value("stepped", false)};
  }
  for (const Json& each : object.at("args")) {
    Argument& argument =
        recorded.site.args.emplace_back(Argument{.spec = text_at(each, "spec"),
                                                 .name = text_at(each, "name"),
                                                 .type = type_at(each),
                                                 .location = InMemory{},
                                                 .written = text_at(each, "written")});
    if (each.contains("unavailable")) argument.location = Unavailable{text_at(each, "unavailable")};
  }
  read_values(object, recorded);
  return recorded;
}

// A file with many sites has several notes, which follow one another.
void read_sites(const Json& note, Notes& notes) {
  const Json& file = note.at("file");
  RecordedFile read{.file = {text_at(file, "path"), text_at(file, "build_id"),
                             file.value("executable", false),
                             number_at<std::uint8_t>(file, "word_size"),
                             number_at<std::uint16_t>(file, "elf_type"), text_at(file, "machine")}};
  require(read.file.word_size == 4 || read.file.word_size == 8);
  for (const Json& site : note.at("sites")) read.sites.push_back(site_from_json(site));
  if (!note.value("continues", false) || notes.files.empty() ||
      notes.files.back().file.path != read.file.path) {
    notes.files.push_back(std::move(read));
    return;
  }
  std::move(read.sites.begin(), read.sites.end(), std::back_inserter(notes.files.back().sites));
}

void read_doubts(const Json& note, Notes& notes) {
  for (const Json& each : note.at("warnings")) {
    if (notes.warnings.size() < kMostDoubts) notes.warnings.push_back(text_at(each, "message"));
  }
  for (const Json& each : note.at("skipped")) {
    notes.skipped.push_back({text_at(each, "probe"), text_at(each, "file"),
                             LinkAddr{number_at<std::uint64_t>(each, "address")},
                             text_at(each, "reason"), number_at<std::uint64_t>(each, "sites")});
  }
}

void read_threads(const Json& note, Notes& notes) {
  for (const Json& each : note.at("threads")) {
    if (notes.threads.size() == kMostThreadNames) return;
    notes.threads.push_back({number_at<std::uint32_t>(each, "pid"),
                             number_at<std::uint32_t>(each, "tid"), text_at(each, "name"),
                             text_at(each, "process")});
  }
}

void read_off(const Json& note, Notes& notes) {
  for (const Json& each : note.at("probes")) {
    notes.turned_off.push_back({text_at(each, "probe"), number_at<std::uint64_t>(each, "time"),
                                number_at<std::uint64_t>(each, "rate")});
  }
}

Snapshot read_snapshot(const Json& note) {
  Snapshot snapshot{text_at(note, "reason"), text_at(note, "signal"),
                    number_at<std::uint64_t>(note, "time"),
                    number_at<std::uint64_t>(note, "triggers")};
  for (const Json& each : note.at("threads")) {
    snapshot.threads.push_back({number_at<std::uint32_t>(each, "pid"),
                                number_at<std::uint32_t>(each, "tid"),
                                number_at<std::uint64_t>(each, "since")});
  }
  return snapshot;
}

}  // namespace

std::string run_note(const RunNote& run) {
  return Json{{"type", "run"},
              {"time", run.start_time},
              {"unix_time", std::time(nullptr)},
              {"string_size", run.string_size},
              {"filter", escaped(run.filter)},
              {"target", escaped(run.target)},
              {"engine", run.is_in_process ? "inprocess" : "kernel"}}
      .dump();
}

std::string sites_note(bool continues, const TracedFile& file,
                       std::span<const RecordedSite> sites) {
  Json note = {{"type", "sites"},
               {"continues", continues},
               {"file",
                {{"path", escaped(file.path)},
                 {"build_id", escaped(file.build_id)},
                 {"executable", file.is_executable},
                 {"word_size", file.word_size},
                 {"elf_type", file.elf_type},
                 {"machine", escaped(file.machine)}}},
               {"sites", Json::array()}};
  for (const RecordedSite& site : sites) note["sites"].push_back(site_to_json(site));
  return note.dump();
}

std::string doubts_note(const std::vector<std::string>& warnings,
                        const std::vector<SkippedSites>& skipped) {
  Json note = {{"type", "doubts"}, {"warnings", Json::array()}, {"skipped", Json::array()}};
  for (const std::string& text : warnings) note["warnings"].push_back({{"message", escaped(text)}});
  for (const SkippedSites& each : skipped) {
    note["skipped"].push_back({{"probe", escaped(each.probe)},
                               {"file", escaped(each.file)},
                               {"address", raw(each.address)},
                               {"reason", escaped(each.reason)},
                               {"sites", each.count}});
  }
  return note.dump();
}

std::string threads_note(const std::vector<ThreadName>& threads) {
  Json note = {{"type", "threads"}, {"threads", Json::array()}};
  for (const ThreadName& each : threads) {
    note["threads"].push_back({{"pid", each.pid},
                               {"tid", each.tid},
                               {"name", escaped(each.name)},
                               {"process", escaped(each.process_name)}});
  }
  return note.dump();
}

std::string off_note(const std::vector<TurnedOff>& probes) {
  Json note = {{"type", "off"}, {"probes", Json::array()}};
  for (const TurnedOff& each : probes)
    note["probes"].push_back(
        {{"probe", escaped(each.probe)}, {"time", each.time}, {"rate", each.rate}});
  return note.dump();
}

std::string snapshot_note(const Snapshot& snapshot) {
  Json note = {
      {"type", "snapshot"},    {"reason", snapshot.reason},     {"signal", snapshot.signal},
      {"time", snapshot.time}, {"triggers", snapshot.triggers}, {"threads", Json::array()}};
  for (const auto& [pid, tid, since] : snapshot.threads)
    note["threads"].push_back({{"pid", pid}, {"tid", tid}, {"since", since}});
  return note.dump();
}

std::string end_note(std::uint64_t time) { return Json{{"type", "end"}, {"time", time}}.dump(); }

bool read_note(std::string_view content, Notes& notes) {
  try {
    const Json note = Json::parse(content);
    const std::string type = note.value("type", "");
    if (type == "run") {
      const auto string_size = number_at<std::uint32_t>(note, "string_size");
      require(string_size > 0 && string_size <= kMaxStringSize);
      notes.run = {number_at<std::uint64_t>(note, "time"), string_size, text_at(note, "filter"),
                   text_at(note, "target"), text_at(note, "engine") == "inprocess"};
    }
    if (type == "sites") read_sites(note, notes);
    if (type == "doubts") read_doubts(note, notes);
    if (type == "threads") read_threads(note, notes);
    if (type == "off") read_off(note, notes);
    if (type == "snapshot") notes.snapshot = read_snapshot(note);
    if (type == "end") notes.end_time = number_at<std::uint64_t>(note, "time");
    return true;
  } catch (const Json::exception&) {
    return false;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

RecordedSite describe_site(const SitePlan& plan, std::uint32_t number) {
  RecordedSite recorded{number, plan.site, plan.program->arguments};
  if (plan.program->stack) recorded.stack = recorded.value_count();
  for (const auto slot :
       {&PairingSlots::frame, &PairingSlots::goroutine, &PairingSlots::returned}) {
    if (plan.program->pairing.*slot) recorded.pairing.*slot = recorded.value_count();
  }
  return recorded;
}

}  // namespace sdt::recording
