// One document, with a line for each site. schemas/sdt-list.schema.json describes it.
#include <elf.h>

#include <array>
#include <utility>

#include "report/json.h"
#include "report/listing.h"

namespace sdt {
namespace {

std::string_view elf_type_name(std::uint16_t type) {
  constexpr std::array<std::string_view, 5> kNames = {"ET_NONE", "ET_REL", "ET_EXEC", "ET_DYN",
                                                      "ET_CORE"};
  return kNames[type < kNames.size() ? type : 0];
}

class JsonListing final : public Listing {
 public:
  JsonListing(Output& output, bool with_probes)
      : output_(output), out_(output.buffer()), last_list_(with_probes ? kProbes : kSwitches) {
    out_ += R"({"schema": 1, "files": [)";
  }

  void begin_file(const Module& module) override {
    module_ = &module;
    const ElfFile& file = *module.file;
    out_ += std::exchange(has_files_, true) ? ",\n" : "\n";
    text(R"( {"path": )", file.path());
    text(R"(, "type": )", elf_type_name(file.type()));
    text(R"(, "machine": )", machine_name(file.machine()));
    text_or_null(R"(, "build_id": )", file.build_id());
    out_ += ",\n  \"markers\": [";
    list_ = kMarkers;
    has_sites_ = false;
  }

  void add(const Site& site, const std::vector<Argument>& traced) override {
    advance_to(site.kind == SiteKind::marker  ? kMarkers
               : is_function_probe(site.kind) ? kProbes
                                              : kSwitches);
    out_ += std::exchange(has_sites_, true) ? ",\n" : "\n";
    if (list_ == kProbes) {
      text(R"(   {"function": )", site.function);
    } else {
      text(R"(   {"provider": )", site.provider);
    }
    text(R"(, "name": )", site.name);
    place(", ", site.address, site.offset, !site.problem || list_ == kProbes);
    if (list_ != kProbes) text_or_null(R"(, "function": )", site.function);
    if (!site.in_function.body.empty()) text(R"(, "body": )", site.in_function.body);
    if (list_ == kMarkers) semaphore(site);
    if (list_ == kMarkers || !site.args.empty()) arguments(site.args, traced);
    text_or_null(R"(, "problem": )", site.problem ? std::string_view(*site.problem) : "");
    if (list_ == kMarkers || !site.warnings.empty()) warnings(site.warnings);
    out_ += '}';
    output_.flush_if_full();
  }

  void end_file(bool prelinked, const std::vector<std::string>& file_warnings) override {
    advance_to(last_list_);
    out_ += prelinked ? "],\n  \"prelinked\": true" : "],\n  \"prelinked\": false";
    warnings(file_warnings);
    out_ += '}';
  }

  void finish() override { out_ += "]}\n"; }

 private:
  enum List : std::uint8_t { kMarkers, kSwitches, kProbes };

  void advance_to(List list) {
    while (list_ < list) {
      out_ += list_ == kMarkers ? "],\n  \"switches\": [" : "],\n  \"probes\": [";
      list_ = static_cast<List>(list_ + 1);
      has_sites_ = false;
    }
  }

  // `lead` is the punctuation and the key before the value.
  void text(std::string_view lead, std::string_view value) {
    out_ += lead;
    append_json_string(out_, value);
  }

  void text_or_null(std::string_view lead, std::string_view value) {
    if (!value.empty()) return text(lead, value);
    out_ += lead;
    out_ += "null";
  }

  void hex_or_null(std::string_view lead, bool is_known, std::uint64_t value) {
    out_ += lead;
    if (is_known) return append_json_hex(out_, value);
    out_ += "null";
  }

  void place(std::string_view lead, LinkAddr address, std::optional<FileOffset> offset,
             bool is_loaded) {
    out_ += lead;
    hex_or_null(R"("address": )", module_->file->type() != ET_REL, raw(address));
    hex_or_null(R"(, "offset": )", offset.has_value(), raw(offset.value_or(FileOffset{})));
    if (module_->bias)
      hex_or_null(R"(, "runtime_address": )", is_loaded, raw(address + *module_->bias));
  }

  void semaphore(const Site& site) {
    out_ += R"(, "semaphore": )";
    if (site.semaphore) place("{", site.semaphore->address, site.semaphore->offset, true);
    out_ += site.semaphore ? "}" : "null";
  }

  void arguments(const std::vector<Argument>& args, const std::vector<Argument>& traced) {
    out_ += R"(, "args": [)";
    for (const Argument& arg : args) {
      text(&arg == args.data() ? R"({"spec": )" : R"(, {"spec": )", arg.spec);
      out_ += R"(, "size": )";
      append_decimal(out_, std::uint64_t{arg.type.size});
      text(R"(, "type": )", type_name(arg.type));
      text(R"(, "name": )", arg.name);
      if (const auto* missing = std::get_if<Unavailable>(&arg.location)) {
        text(R"(, "unavailable": )", missing->reason);
      }
      if (const Argument& better = traced[&arg - args.data()];
          better.name != arg.name || better.type != arg.type) {
        text(R"(, "built_in": {"name": )", better.name);
        text(R"(, "type": )", type_name(better.type));
        out_ += '}';
      }
      out_ += '}';
    }
    out_ += ']';
  }

  void warnings(const std::vector<std::string>& texts) {
    out_ += R"(, "warnings": [)";
    for (const std::string& warning : texts) text(&warning == texts.data() ? "" : ", ", warning);
    out_ += ']';
  }

  Output& output_;
  std::string& out_;
  const List last_list_;
  const Module* module_ = nullptr;
  List list_ = kMarkers;
  bool has_files_ = false;
  bool has_sites_ = false;
};

}  // namespace

std::unique_ptr<Listing> make_json_listing(Output& output, bool with_probes) {
  return std::make_unique<JsonListing>(output, with_probes);
}

}  // namespace sdt
