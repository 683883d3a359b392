// What is worked out about one file's code, shared by all who look at it at the same time.
#pragma once

#include <memory>
#include <optional>

#include "code/program.h"
#include "process/modules.h"
#include "site/site.h"

namespace sdt {

class Analysis {
 public:
  // The same one for as long as anybody holds it.
  static std::shared_ptr<Analysis> of(const Module& module);
  explicit Analysis(std::shared_ptr<const ElfFile> file) : file_(std::move(file)) {}

  [[nodiscard]] const std::shared_ptr<const ElfFile>& file() const { return file_; }
  [[nodiscard]] bool has_readable_code() const;
  const Program& program();
  // Asks debuginfod, once, if no DWARF is here. If that gives some, program() is a new one.
  bool fetch_dwarf();

  // Never null: without DWARF it has the symbols. It must not outlive this.
  std::shared_ptr<const Surroundings> surroundings(const Site& site);

 private:
  std::shared_ptr<const ElfFile> file_;
  std::optional<Program> program_;
  bool has_asked_ = false;
};

}  // namespace sdt
