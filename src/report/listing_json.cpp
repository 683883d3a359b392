// One document, with a line for each site. schemas/sdt-list.schema.json describes it.
#include <elf.h>

#include <array>

#include "report/json_writer.h"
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
      : output_(output),
        json_(output.buffer(), JsonWriter::Spacing::spaced),
        last_list_(with_probes ? kProbes : kSwitches) {
    json_.begin_object().key("schema").number(std::uint64_t{1}).key("files").begin_array();
  }

  void begin_file(const ListedFile& file) override {
    file_ = file;
    json_.on_new_line(1).begin_object().key("path").string(file.path);
    json_.key("type").string(elf_type_name(file.elf_type)).key("machine").string(file.machine);
    json_.key("build_id").string_or_null(file.build_id);
    json_.on_new_line(2).key("markers").begin_array();
    list_ = kMarkers;
  }

  void add(const Site& site, const std::vector<Argument>& traced,
           const std::vector<ReadableValue>* values) override {
    advance_to(site.kind == SiteKind::marker  ? kMarkers
               : is_function_probe(site.kind) ? kProbes
                                              : kSwitches);
    json_.on_new_line(3).begin_object();
    if (list_ == kProbes) {
      json_.key("function").string(site.function);
    } else {
      json_.key("provider").string(site.provider);
    }
    json_.key("name").string(site.name);
    place(site.address, site.offset, !site.problem || list_ == kProbes);
    if (list_ != kProbes) json_.key("function").string_or_null(site.function);
    if (!site.in_function.body.empty()) json_.key("body").string(site.in_function.body);
    if (list_ == kMarkers) semaphore(site);
    if (site.span) json_.key("span").string(span_name(site));
    if (list_ == kMarkers || !site.args.empty()) arguments(site.args, traced);
    if (site.in_function.is_inlined) json_.key("inlined").boolean(true);
    if (values != nullptr) readable(*values);
    json_.key("problem").string_or_null(site.problem.value_or(""));
    if (list_ == kMarkers || !site.warnings.empty()) warnings(site.warnings);
    json_.end_object();
    output_.flush_if_full();
  }

  void end_file(bool prelinked, const std::vector<std::string>& file_warnings) override {
    advance_to(last_list_);
    json_.end_array().on_new_line(2).key("prelinked").boolean(prelinked);
    warnings(file_warnings);
    json_.end_object();
  }

  void finish() override { json_.end_array().end_object().end_line(); }

 private:
  enum List : std::uint8_t { kMarkers, kSwitches, kProbes };

  void advance_to(List list) {
    for (; list_ < list; list_ = static_cast<List>(list_ + 1)) {
      json_.end_array().on_new_line(2).key(list_ == kMarkers ? "switches" : "probes").begin_array();
    }
  }

  void hex_or_null(std::string_view key, bool is_known, std::uint64_t value) {
    is_known ? json_.key(key).hex(value) : json_.key(key).null();
  }

  void place(LinkAddr address, std::optional<FileOffset> offset, bool is_loaded) {
    hex_or_null("address", file_.elf_type != ET_REL, raw(address));
    hex_or_null("offset", offset.has_value(), raw(offset.value_or(FileOffset{})));
    if (file_.bias) hex_or_null("runtime_address", is_loaded, raw(address + *file_.bias));
  }

  void semaphore(const Site& site) {
    json_.key("semaphore");
    if (!site.semaphore) {
      json_.null();
      return;
    }
    json_.begin_object();
    place(site.semaphore->address, site.semaphore->offset, true);
    json_.end_object();
  }

  void arguments(const std::vector<Argument>& args, const std::vector<Argument>& traced) {
    json_.key("args").begin_array();
    for (const Argument& arg : args) {
      json_.begin_object().key("spec").string(arg.spec);
      json_.key("size").number(std::uint64_t{arg.type.size});
      json_.key("type").string(type_name(arg.type)).key("name").string(arg.name);
      if (!arg.written.empty()) json_.key("written").string(arg.written);
      if (const auto* missing = std::get_if<Unavailable>(&arg.location)) {
        json_.key("unavailable").string(missing->reason);
      }
      if (const Argument& better = traced[&arg - args.data()];
          better.name != arg.name || better.type != arg.type) {
        json_.key("built_in").begin_object().key("name").string(better.name);
        json_.key("type").string(type_name(better.type)).end_object();
      }
      json_.end_object();
    }
    json_.end_array();
  }

  void readable(const std::vector<ReadableValue>& values) {
    json_.key("values").begin_array();
    for (const auto& [name, type, unavailable] : values) {
      json_.begin_object().key("name").string(name).key("type").string(type);
      if (!unavailable.empty()) json_.key("unavailable").string(unavailable);
      json_.end_object();
    }
    json_.end_array();
  }

  void warnings(const std::vector<std::string>& texts) {
    json_.key("warnings").begin_array();
    for (const std::string& warning : texts) json_.string(warning);
    json_.end_array();
  }

  Output& output_;
  JsonWriter json_;
  const List last_list_;
  ListedFile file_;
  List list_ = kMarkers;
};

}  // namespace

std::unique_ptr<Listing> make_json_listing(Output& output, bool with_probes) {
  return std::make_unique<JsonListing>(output, with_probes);
}

}  // namespace sdt
