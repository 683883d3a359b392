// Weighted paths as one SVG file, which needs nothing else. Without scripts it is a plain picture.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/output.h"

namespace sdt {

class FlameGraph {
 public:
  static constexpr std::size_t kMostFrames = 1 << 20;

  // `unit` is a word for weights; "ns" makes them times.
  FlameGraph(std::string title, std::string unit)
      : title_(std::move(title)), unit_(std::move(unit)), frames_(1) {}

  // Outermost first. Past kMostFrames, a path ends at the last frame that is known.
  void add(std::span<const std::string> path, double weight);
  [[nodiscard]] bool is_full() const { return frames_.size() > kMostFrames; }

  void write(Output& output) const;

 private:
  struct Frame {
    double weight = 0;
    std::map<std::string, std::uint32_t> callees;
  };
  struct Placed {
    std::string_view name;
    std::uint32_t depth = 0;
    double start = 0;
    double weight = 0;
  };

  [[nodiscard]] std::vector<Placed> lay_out() const;
  void draw(Output& output, const Placed& frame) const;

  std::string title_;
  std::string unit_;
  std::vector<Frame> frames_;  // the first is the root
};

// What zooms and searches.
extern const std::string_view kFlameScript;

}  // namespace sdt
