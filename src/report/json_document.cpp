#include "report/json_document.h"

namespace sdt {
namespace {

void write(const Json& value, JsonWriter& json, bool breaks_lines) {
  if (value.is_object()) {
    json.begin_object();
    for (const auto& member : value.items()) {
      write(member.value(), json.key(member.key()), breaks_lines);
    }
    json.end_object();
  } else if (value.is_array()) {
    json.begin_array();
    for (const Json& element : value) {
      write(element, breaks_lines && element.is_object() ? json.on_new_line(2) : json, false);
    }
    json.end_array();
  } else if (value.is_string()) {
    json.string(value.get_ref<const std::string&>());
  } else if (value.is_binary()) {
    json.verbatim(
        {reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size()});
  } else if (value.is_number_unsigned()) {
    json.number(value.get<std::uint64_t>());
  } else {
    json.verbatim(value.dump());
  }
}

std::string text_of(const Json& object, JsonWriter::Spacing spacing) {
  std::string text;
  JsonWriter json(text, spacing);
  write(object, json, spacing == JsonWriter::Spacing::spaced);
  json.end_line();
  return text;
}

}  // namespace

Json verbatim_json(std::string_view json) {
  return Json::binary(std::vector<std::uint8_t>(json.begin(), json.end()));
}

std::string json_line(const Json& object) { return text_of(object, JsonWriter::Spacing::tight); }

std::string json_document(const Json& object) {
  return text_of(object, JsonWriter::Spacing::spaced);
}

}  // namespace sdt
