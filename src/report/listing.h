// What sdt-list prints. Sites stream through, so a listing of any length takes little memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/output.h"
#include "catalog/readable_values.h"
#include "site/site.h"

namespace sdt {

struct ListedFile {
  std::string path;
  std::uint16_t elf_type = 0;
  std::string machine;
  std::string build_id;
  std::optional<LoadBias> bias;  // only in a process
};

class Listing {
 public:
  virtual ~Listing() = default;

  virtual void begin_file(const ListedFile& file) = 0;
  // Markers, then switches, then function probes. `traced` are its arguments as sdt-trace has them.
  // `values` is null unless they were asked for.
  virtual void add(const Site& site, const std::vector<Argument>& traced,
                   const std::vector<ReadableValue>* values) = 0;
  virtual void end_file(bool prelinked, const std::vector<std::string>& warnings) = 0;
  virtual void finish() = 0;
};

// `with_probes`: function probes were asked for, so every file has the key.
std::unique_ptr<Listing> make_json_listing(Output& output, bool with_probes);
std::unique_ptr<Listing> make_table_listing(Output& output);

}  // namespace sdt
