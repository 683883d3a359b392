// Captured registers and stack bytes -> named frames. It reads only files, never the process, so
// it works after the process has ended, provided that it learnt its modules before.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "process/modules.h"
#include "stack/frames.h"
#include "stack/snapshot.h"

namespace sdt {

class Unwinder {
 public:
  // A stack is cut at whichever of these it reaches first.
  static constexpr std::size_t kMaxFrames = 1024;  // not counting inlined calls
  static constexpr std::size_t kMaxStackBytes = 8 << 20;
  // For the stacks that it has seen, and as much again for their instructions.
  static constexpr std::size_t kMaxCachedBytes = 64 << 20;

  Unwinder();
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder();

  // Replaces what it knows of the process. The first does nothing if the process is gone; the
  // second takes modules that have a bias, and files them under `key`, which need be no pid.
  void learn(Pid pid);
  void learn(Pid pid, const std::vector<Module>& modules, std::optional<Pid> key = {});
  void inherit(Pid child, Pid parent);
  void forget(Pid pid);

  // Valid until the next call. At an address that it does not know, it looks at the process again.
  const Stack& unwind(Pid pid, const StackSnapshot& snapshot);

  // From here on it writes tables there for each process that it learns, and tells of its image.
  using ImageListener = std::function<void(Pid, std::uint32_t image)>;
  void share_tables(std::span<std::uint64_t> words, ImageListener on_image);
  // Of a stack that a hit has walked by those. Valid until the next call.
  const Stack& name(std::span<const std::uint64_t> walked);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sdt
