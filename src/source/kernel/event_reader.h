// The messages of the `events` ring become Events.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/evaluator.h"
#include "source/kernel/program.h"
#include "source/kernel/ring.h"
#include "source/source.h"
#include "stack/unwinder.h"

namespace sdt::kernel {

// What the hashes in one generation of rows stand for.
using KeyTexts = std::unordered_map<std::uint64_t, std::string>;

class EventReader {
 public:
  EventReader(const Program& program, const EngineSetup& setup, Unwinder& unwinder);

  [[nodiscard]] const Ring& ring() const { return ring_; }
  void read_batch();
  void drain();

  // Has the answers that the kernel could not work out.
  [[nodiscard]] Evaluator& evaluator() { return evaluator_; }
  KeyTexts take_key_texts(std::uint32_t generation);

 private:
  // What records of one spec hold.
  struct Shape {
    std::vector<std::uint8_t> arguments;
    bool needs_evaluator = false;
    bool is_known = false;
  };
  struct Decoded {
    Event event;
    std::vector<Value> args;
    bool needs_evaluator = false;
  };

  void handle(Bytes message);
  void decode(const bpf::record& record, Decoded& into);
  const Stack& unwind(const bpf::record& record);

  EngineSetup setup_;
  Unwinder& unwinder_;
  Ring ring_;
  Evaluator evaluator_;
  std::vector<Shape> shapes_;
  Decoded hit_;
  Decoded start_;
  std::array<KeyTexts, 2> key_texts_;
};

}  // namespace sdt::kernel
