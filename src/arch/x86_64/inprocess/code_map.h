// What is known of the code around a file's points.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "arch/x86_64/inprocess/code_references.h"
#include "arch/x86_64/inprocess/routes.h"
#include "catalog/analysis.h"
#include "code/body.h"

namespace sdt::inprocess {

// The control flow is worked out on first use, which most files never come to.
class CodeMap {
 public:
  explicit CodeMap(const Module& module);

  [[nodiscard]] const ElfFile& file() const { return file_; }
  // Whether it is a marker of ours, whose wide NOP has room for a jump.
  [[nodiscard]] bool has_wide_nop(LinkAddr marker) const { return ours_.contains(marker); }
  [[nodiscard]] Window window(LinkAddr point, Sight sight) const;
  // Of the function that holds `address`, also in a cold part; null if there is none.
  [[nodiscard]] const Body* body_at(LinkAddr address) const;

 private:
  struct FunctionFlow {
    FunctionFlow(const Program& program, const Function& function);
    Body body;
    std::set<LinkAddr> entries;
    bool is_complete = false;  // no sign of code that was not found, which could jump anywhere
  };

  [[nodiscard]] const Program& program() const { return analysis_->program(); }
  [[nodiscard]] const FunctionFlow* flow_at(LinkAddr address) const;
  [[nodiscard]] Bytes mapped_bytes(LinkAddr start, LinkAddr point, std::size_t after) const;
  [[nodiscard]] LinkAddr first_boundary(LinkAddr point, std::size_t before) const;
  [[nodiscard]] Piece piece_at(LinkAddr address, Bytes code, const Piece* before,
                               bool knows_flow) const;
  void apply_flow(Piece& piece) const;
  [[nodiscard]] bool is_entry(LinkAddr address, const FunctionFlow& flow) const;
  [[nodiscard]] bool starts_known_code(LinkAddr address) const;
  [[nodiscard]] std::size_t padding_after(const Piece& last) const;

  const ElfFile& file_;
  std::shared_ptr<Analysis> analysis_;
  std::set<LinkAddr> markers_;  // selected or not
  std::set<LinkAddr> ours_;
  std::set<LinkAddr> wide_nops_;
  mutable std::optional<CodeReferences> references_;
  mutable std::map<const Function*, std::shared_ptr<const FunctionFlow>> flows_;
};

}  // namespace sdt::inprocess
