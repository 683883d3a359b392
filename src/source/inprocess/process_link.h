// A way to change one process: through its agent, or as part of injecting one.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "process/pid.h"
#include "source/inprocess/address_space.h"
#include "source/inprocess/agent/protocol.h"
#include "source/inprocess/code_change.h"

namespace sdt::inprocess {

struct Order {
  sdt_order_kind kind = SDT_ORDER_WRITE;
  CodeChange change;  // the other kinds have only its address
  std::uint64_t size = 0;
  std::uint32_t module = SDT_NO_MODULE;
  RuntimeAddr guard{};  // of a semaphore: a patch that lasts as long as its module

  static Order map(AddressRange pages, std::uint32_t module) {
    return {SDT_ORDER_MAP, {pages.start}, pages.size(), module};
  }
  static Order write(CodeChange change) { return {SDT_ORDER_WRITE, std::move(change)}; }
  static Order raise(RuntimeAddr semaphore, RuntimeAddr guard) {
    return {.kind = SDT_ORDER_RAISE, .change = {semaphore}, .guard = guard};
  }
  [[nodiscard]] bool is_patch() const { return !change.expected.empty(); }
};
using Orders = std::vector<Order>;

class ProcessLink {
 public:
  virtual ~ProcessLink() = default;

  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] const sdt_report& report() const { return report_; }
  [[nodiscard]] const std::vector<LoadBias>& new_modules() const { return new_modules_; }
  [[nodiscard]] bool is_injected() const { return report_.journal != 0; }

  // Returns an sdt_result for each order.
  virtual std::vector<std::uint8_t> execute(const Orders& orders) = 0;
  bool obeys(const Orders& orders);

  // Reads the process's mappings the first time; throws an Error if it cannot.
  AddressSpace& space();
  // Pages for code, within a jump of `code`.
  std::optional<RuntimeAddr> map_near(AddressRange code, std::uint64_t size, std::uint32_t module);

  // Writes jumps that the routes of sites must then leave alone.
  bool hook(std::span<const CodeChange> jumps);
  [[nodiscard]] const std::vector<CodeChange>& hooks() const { return hooks_; }

 protected:
  Pid pid_{};
  sdt_report report_{};
  std::vector<LoadBias> new_modules_;

 private:
  std::optional<AddressSpace> space_;
  std::vector<CodeChange> hooks_;
};

// Another thread of the program may map something where we meant to.
constexpr int kMappingAttempts = 8;

}  // namespace sdt::inprocess
