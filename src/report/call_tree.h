// Calls added up by their paths.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/output.h"
#include "report/call_nesting.h"
#include "report/flame_graph.h"

namespace sdt {

class CallTree final : public CallListener {
 public:
  static constexpr std::size_t kDeepest = 512;
  static constexpr std::size_t kMostNodes = 1 << 20;

  CallTree(const SiteTable& sites, Losses& losses) : sites_(sites), losses_(losses), nodes_(1) {}

  void on_enter(CallStack& stack, const Event& event) override;
  void on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) override;

  // Under each call, the `top` callees with the most time. `number` is the question's, or 0.
  void write_text(Output& output, std::size_t top) const;
  void write_json(Output& output, std::size_t top, unsigned number) const;
  void add_to(FlameGraph& graph) const;

 private:
  struct Node {
    const Callee* callee = nullptr;
    const SitePlan* start = nullptr;
    std::uint64_t count = 0, total = 0, self = 0;
    std::uint64_t unwound = 0, open = 0;
    std::vector<std::uint32_t> children;
  };
  using Path = std::vector<const Node*>;
  using Edge = std::pair<std::uint32_t, const Callee*>;
  struct EdgeHash {
    std::size_t operator()(const Edge& edge) const {
      return edge.first * 0x9e3779b97f4a7c15U ^ std::hash<const Callee*>{}(edge.second);
    }
  };

  [[nodiscard]] std::string label_of(const Node& node) const;
  void visit(const Node& node, std::size_t top, Path& path, const auto& write) const;

  const SiteTable& sites_;
  Losses& losses_;
  std::vector<Node> nodes_;  // the first is the root
  std::unordered_map<Edge, std::uint32_t, EdgeHash> edges_;
};

}  // namespace sdt
