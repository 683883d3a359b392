// A heading and a table for each file.
#include <fmt/format.h>

#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "report/listing.h"
#include "report/table.h"

namespace sdt {
namespace {

std::string offset_cell(std::optional<FileOffset> offset) {
  return offset ? fmt::format("{:#x}", raw(*offset)) : "-";
}

std::string semaphore_cell(const std::optional<Semaphore>& semaphore) {
  if (!semaphore) return "-";
  return semaphore->offset ? offset_cell(semaphore->offset) : "no offset";
}

std::string arguments_cell(const Site& site, const std::vector<Argument>& args) {
  if (site.problem) return "problem: " + *site.problem;
  if (site.kind == SiteKind::code_switch) return "(switch)";
  std::vector<std::string> shown;
  for (const Argument& arg : args) {
    const bool is_missing = std::holds_alternative<Unavailable>(arg.location);
    shown.push_back(fmt::format("{}:{}{}", arg.written.empty() ? arg.name : arg.written,
                                type_name(arg.type), is_missing ? " (unavailable)" : ""));
  }
  if (!site.span) return join(shown, ", ");
  return fmt::format("{}{}(span {}:{})", join(shown, ", "), shown.empty() ? "" : " ", site.provider,
                     span_name(site));
}

class TableListing final : public Listing {
 public:
  explicit TableListing(Output& output) : output_(output) {}

  void begin_file(const ListedFile& file) override {
    bias_ = file.bias;
    output_.write(fmt::format("{}{} ({})\n", std::exchange(has_files_, true) ? "\n" : "",
                              printable(file.path), printable(file.machine)));
    std::vector<TableColumn> columns = {
        {"PROBE"}, {"OFFSET", true}, {"SEMAPHORE", true}, {"FUNCTION"}, {"ARGUMENTS"}};
    if (bias_) columns.insert(columns.begin() + 1, {"ADDRESS", true});
    table_.emplace(output_, std::move(columns));
    is_empty_ = true;
  }

  void add(const Site& site, const std::vector<Argument>& traced,
           const std::vector<ReadableValue>* values) override {
    const std::string& function =
        site.in_function.body.empty() ? site.function : site.in_function.body;
    std::vector<std::string> row = {
        probe_name(site), offset_cell(site.offset), semaphore_cell(site.semaphore),
        function.empty() ? "-" : function, arguments_cell(site, traced)};
    if (bias_) {
      row.insert(row.begin() + 1,
                 site.offset ? fmt::format("{:#x}", raw(site.address + *bias_)) : "-");
    }
    for (const std::string& warning : site.warnings) warnings_.insert(row.front() + ": " + warning);
    if (values != nullptr)
      described_.emplace_back(row.front() + " at " + offset_cell(site.offset), *values);
    table_->add(std::move(row));
    is_empty_ = false;
  }

  void end_file(bool prelinked, const std::vector<std::string>& /*warnings*/) override {
    table_->finish();
    for (const auto& [site, values] : std::exchange(described_, {})) write_values(site, values);
    if (is_empty_) output_.write("no markers\n");
    if (prelinked) output_.write("prelinked: the addresses in its notes are corrected\n");
    for (const std::string& warning : std::exchange(warnings_, {})) {
      output_.write("warning: " + printable(warning) + "\n");
    }
  }

  void finish() override {}

 private:
  void write_values(const std::string& site, const std::vector<ReadableValue>& values) {
    output_.write("\n" + printable(site) + "\n");
    Table table(output_, {{"VALUE"}, {"TYPE"}, {""}});
    for (const auto& [name, type, unavailable] : values) {
      table.add({name, type, unavailable.empty() ? "" : "unavailable: " + unavailable});
    }
    table.finish();
  }

  Output& output_;
  std::optional<LoadBias> bias_;
  std::optional<Table> table_;
  std::vector<std::pair<std::string, std::vector<ReadableValue>>> described_;
  std::set<std::string> warnings_;
  bool has_files_ = false;
  bool is_empty_ = true;
};

}  // namespace

std::unique_ptr<Listing> make_table_listing(Output& output) {
  return std::make_unique<TableListing>(output);
}

}  // namespace sdt
