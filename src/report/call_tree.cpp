#include "report/call_tree.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/values.h"

namespace sdt {

// A call that finds no room has the node 0, as do all inside it.
void CallTree::on_enter(CallStack& stack, const Event& /*event*/) {
  const std::size_t depth = stack.calls.size();
  const Edge edge{depth > 1 ? stack.calls[depth - 2].node : 0, stack.calls.back().callee};
  auto known = edges_.find(edge);
  if ((depth > 1 && edge.first == 0) || depth > kDeepest ||
      (known == edges_.end() && nodes_.size() > kMostNodes))
    return void(++losses_.table_full);
  if (known == edges_.end()) {
    known = edges_.emplace(edge, nodes_.size()).first;
    nodes_.push_back({edge.second, stack.calls.back().start});
    nodes_[edge.first].children.push_back(known->second);
  }
  stack.calls.back().node = known->second;
}

void CallTree::on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* /*event*/) {
  const OpenCall& call = stack.calls.back();
  Node& node = nodes_[call.node];
  const std::uint64_t duration = time - call.time;
  ++node.count;
  node.total += duration;
  node.self += duration - std::min(duration, call.in_callees);
  node.unwound += how == CallEnd::unwound ? 1 : 0;
  node.open += how == CallEnd::open ? 1 : 0;
}

void CallTree::visit(const Node& node, std::size_t top, Path& path, const auto& write) const {
  std::vector<std::uint32_t> children = node.children;
  std::stable_sort(children.begin(), children.end(),
                   [this](auto a, auto b) { return nodes_[a].total > nodes_[b].total; });
  children.resize(std::min(children.size(), top));
  for (const std::uint32_t child : children) {
    path.push_back(&nodes_[child]);
    write(nodes_[child]);
    visit(nodes_[child], top, path, write);
    path.pop_back();
  }
}

std::string CallTree::label_of(const Node& node) const {
  return node.callee->short_name + (sites_.is_off(*node.start) ? kOffMark : "");
}

void CallTree::add_to(FlameGraph& graph) const {
  Path path;
  std::vector<std::string> frames;
  visit(nodes_[0], SIZE_MAX, path, [&](const Node& node) {
    frames.resize(path.size());
    // Frames are narrow, so the program's own functions go without its name.
    const std::string label = label_of(node);
    frames.back() = label.substr(
        node.callee->is_function && node.start->file->is_executable ? label.find(':') + 1 : 0);
    graph.add(frames, static_cast<double>(node.self));
  });
}

void CallTree::write_text(Output& output, std::size_t top) const {
  if (nodes_.size() > 1)
    output.write(fmt::format("{:>9}  {:>8}  {:>8}  CALL\n", "COUNT", "TOTAL", "SELF"));
  Path path;
  visit(nodes_[0], top, path, [&](const Node& node) {
    std::string& out = output.buffer();
    out +=
        fmt::format("{:>9}  {:>8}  {:>8}  {:{}}{}", node.count, duration_text(node.total),
                    duration_text(node.self), "", 2 * (path.size() - 1), printable(label_of(node)));
    if (node.unwound > 0) out += fmt::format("  [{} unwound]", node.unwound);
    if (node.open > 0) out += fmt::format("  [{} unfinished]", node.open);
    out += '\n';
    output.flush_if_full();
  });
}

void CallTree::write_json(Output& output, std::size_t top, unsigned number) const {
  Path path;
  visit(nodes_[0], top, path, [&](const Node& node) {
    JsonWriter json(output.buffer());
    json.begin_object().key("type").string("node");
    if (number != 0) json.key("question").number(std::uint64_t{number});
    json.key("path").begin_array();
    for (const Node* each : path) json.string(each->callee->name);
    json.end_array()
        .key("count")
        .number(node.count)
        .key("total")
        .number(node.total)
        .key("self")
        .number(node.self);
    if (node.unwound > 0) json.key("unwound").number(node.unwound);
    if (node.open > 0) json.key("unfinished").number(node.open);
    if (const auto off = sites_.off_since(probe_name(node.start->site)))
      json.key("off_since").number(*off);
    json.end_object().end_line();
    output.flush_if_full();
  });
}

}  // namespace sdt
