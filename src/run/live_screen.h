// A table that is redrawn in place, on the terminal's alternate screen.
#pragma once

#include <sys/ioctl.h>

#include <functional>
#include <string>
#include <vector>

#include "base/output.h"

namespace sdt {

class LiveScreen {
 public:
  // Whether the descriptor is a terminal that can do this.
  static bool fits(int fd);

  // Messages for the same terminal are held back until it ends; the latest is shown at the bottom.
  explicit LiveScreen(Output& output);
  LiveScreen(const LiveScreen&) = delete;
  LiveScreen& operator=(const LiveScreen&) = delete;
  ~LiveScreen();

  // It has not been drawn at this size, or since the program was suspended or had a message.
  [[nodiscard]] bool is_outdated() const;
  // How many there is room for, beside the table's heading.
  [[nodiscard]] std::size_t table_rows() const;
  void draw(const std::string& title, const std::function<void(Output&)>& write_table);

 private:
  [[nodiscard]] winsize size() const;

  Output& output_;
  winsize drawn_size_{};
  std::vector<std::string> messages_;
  std::size_t drawn_messages_ = 0;
  std::function<void(std::string)> write_message_;
};

// Gives the terminal back at once, if a live screen has it. Safe in a signal handler.
void leave_live_screen();

}  // namespace sdt
