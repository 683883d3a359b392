// The verb list. Its JSON follows schemas/sdt-edition.schema.json.
#include <fmt/format.h>

#include "base/messages.h"
#include "base/output.h"
#include "commands/edition/input.h"
#include "commands/edition/verbs.h"
#include "report/json_document.h"
#include "report/table.h"

namespace sdt {
namespace {

struct ListedEdition {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t stored_size = 0;
  bool runs_here = true;
  std::vector<std::string> needs;
};

struct EditionListing {
  std::string_view kind;
  std::vector<ListedEdition> editions;
  std::size_t current = 0;
  std::optional<std::size_t> best;
  std::optional<std::uint32_t> calls;
};

EditionListing list_twin(const ElfImage& image) {
  const Twin twin(image);
  if (!twin.can_be_mapped()) {
    warn(fmt::format("{}: a strip moved its stored edition; `sdt-edition apply` puts it back",
                     image.path()));
  }
  const sdt_twin_header& header = twin.header();
  EditionListing listing{.kind = "twin", .current = header.in_place, .calls = header.calls};
  for (const std::string& name : Twin::edition_names()) {
    const bool is_stored = listing.editions.size() != listing.current;
    listing.editions.push_back({.name = name,
                                .size = header.code_end - header.code_start,
                                .stored_size = is_stored ? sdt_twin_size(&header) : 0});
  }
  return listing;
}

EditionListing list_cpu_editions(const ElfImage& image) {
  const CpuEditions editions(image);
  editions.verify();
  const auto cpu = CpuFeatures::of_this_cpu();
  EditionListing listing{
      .kind = "cpu", .current = editions.store().current, .best = editions.best_for(cpu)};
  for (const StoredEdition& edition : editions.store().editions) {
    listing.editions.push_back({edition.name, edition.size, edition.patch.size(),
                                cpu.covers(edition.needs), edition.needs.names()});
  }
  return listing;
}

void write_json(Output& output, const std::string& path, const EditionListing& listing) {
  const auto& editions = listing.editions;
  Json document = {{"schema", 1},
                   {"path", path},
                   {"kind", listing.kind},
                   {"current", editions[listing.current].name},
                   {"best", listing.best ? Json(editions[*listing.best].name) : Json()},
                   {"calls", listing.calls ? Json(*listing.calls) : Json()}};
  for (std::size_t i = 0; i < editions.size(); ++i) {
    const ListedEdition& edition = editions[i];
    document["editions"].push_back({{"name", edition.name},
                                    {"current", i == listing.current},
                                    {"runs_here", edition.runs_here},
                                    {"size", edition.size},
                                    {"patch_size", edition.stored_size},
                                    {"needs", edition.needs}});
  }
  output.write(json_document(document));
}

void write_table(Output& output, const EditionListing& listing) {
  Table table(output, {{"EDITION"}, {"CURRENT"}, {"RUNS HERE"}, {"SIZE", true}, {"PATCH", true}});
  for (std::size_t i = 0; i < listing.editions.size(); ++i) {
    const ListedEdition& edition = listing.editions[i];
    const char* runs = edition.runs_here ? "yes" : "no";
    table.add({edition.name, i == listing.current ? "yes" : "-", i == listing.best ? "best" : runs,
               std::to_string(edition.size),
               edition.stored_size == 0 ? "-" : std::to_string(edition.stored_size)});
  }
  table.finish();
}

}  // namespace

void list_editions(const std::string& path, bool as_table) {
  const EditionInput input(path);
  input.require_editions();
  const auto listing = input.is_twin() ? list_twin(input.image) : list_cpu_editions(input.image);
  Output output;
  if (as_table) {
    write_table(output, listing);
  } else {
    write_json(output, path, listing);
  }
  output.flush();
}

}  // namespace sdt
