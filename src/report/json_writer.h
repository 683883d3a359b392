// JSON, appended to a string as it is made. Events and listings stream through this, since a
// document tree would cost more than all the rest of their work.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sdt {

// Text from a traced program stays text: whatever a terminal would act on is escaped, and each byte
// that is not UTF-8 becomes U+FFFD.
class JsonWriter {
 public:
  enum class Spacing : bool { tight, spaced };

  explicit JsonWriter(std::string& out, Spacing spacing = Spacing::tight)
      : out_(out), is_spaced_(spacing == Spacing::spaced) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& string(std::string_view text);
  JsonWriter& string_or_null(std::string_view text) { return text.empty() ? null() : string(text); }
  JsonWriter& hex(std::uint64_t value);  // "0x1f"
  JsonWriter& number(std::uint64_t value);
  JsonWriter& number(std::int64_t value);
  JsonWriter& boolean(bool value) { return verbatim(value ? "true" : "false"); }
  JsonWriter& null() { return verbatim("null"); }
  // A number's digits, or what another writer has made: whole values and members, perhaps with a
  // key at the end.
  JsonWriter& verbatim(std::string_view json) {
    separate();
    out_ += json;
    needs_comma_ = json.back() != ':';
    return *this;
  }

  // What comes next starts a line with that indent.
  JsonWriter& on_new_line(int indent) {
    indent_ = indent;
    return *this;
  }
  // After a whole document.
  void end_line() {
    out_ += '\n';
    needs_comma_ = false;
  }

 private:
  void separate() {
    if (needs_comma_) out_ += ',';
    if (is_spaced_ || indent_ >= 0) add_space();
  }
  void add_space();
  JsonWriter& open(char bracket) {
    separate();
    out_ += bracket;
    needs_comma_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    out_ += bracket;
    needs_comma_ = true;
    return *this;
  }

  std::string& out_;
  bool is_spaced_;
  bool needs_comma_ = false;
  int indent_ = -1;
};

// `"name":`, for JsonWriter::verbatim().
std::string json_key(std::string_view name);

}  // namespace sdt
