#include "run/live_screen.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/message_hooks.h"
#include "base/text.h"

namespace sdt {
namespace {

// The alternate screen, no cursor, and no wrapping of lines that turn out wider than they count.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::size_t kMostHeldMessages = 1000;
constexpr int kSignals[] = {SIGTSTP, SIGQUIT};

std::atomic<int> terminal = -1;  // while we have it

void on_signal(int number) {
  const int saved_errno = errno;
  leave_live_screen();
  // The default action, which for SIGTSTP returns here once we are continued.
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, number);
  std::signal(number, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  std::signal(number, on_signal);
  errno = saved_errno;
}

std::string_view first_characters(std::string_view line, std::size_t count) {
  std::size_t size = 0;
  while (size < line.size() && count-- > 0) {
    size += std::max<std::size_t>(utf8_length(line.substr(size)), 1);
  }
  return line.substr(0, size);
}

}  // namespace

void leave_live_screen() {
  if (const int fd = terminal.exchange(-1); fd >= 0) static_cast<void>(write_all(fd, kLeave));
}

bool LiveScreen::fits(int fd) {
  const char* kind = std::getenv("TERM");
  return ::isatty(fd) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

LiveScreen::LiveScreen(Output& output) : output_(output), write_message_(message_hooks().write) {
  for (const int number : kSignals) {
    if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  if (file_id(STDERR_FILENO) != file_id(output.fd())) return;
  message_hooks().write = [this](std::string lines) {
    if (messages_.size() < kMostHeldMessages) messages_.push_back(std::move(lines));
  };
}

LiveScreen::~LiveScreen() {
  for (const int number : kSignals) {
    if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  // Behind the last picture, which may still wait for the terminal.
  if (terminal.exchange(-1) >= 0) output_.buffer() += kLeave;
  try {
    output_.flush();
  } catch (const Error&) {
    // The terminal has gone.
  }
  message_hooks().write = write_message_;
  for (std::string& lines : messages_) write_message_(std::move(lines));
}

winsize LiveScreen::size() const {
  winsize size{};
  const bool is_known = ::ioctl(output_.fd(), TIOCGWINSZ, &size) == 0 && size.ws_row > 0;
  return is_known ? size : winsize{.ws_row = 24, .ws_col = 80};
}

// A job in the background must leave the terminal to the shell.
bool LiveScreen::is_outdated() const {
  const pid_t owner = ::tcgetpgrp(output_.fd());
  if (owner > 0 && owner != ::getpgrp()) return false;
  const winsize now = size();
  return terminal < 0 || now.ws_row != drawn_size_.ws_row || now.ws_col != drawn_size_.ws_col ||
         drawn_messages_ != messages_.size();
}

std::size_t LiveScreen::table_rows() const {
  const std::size_t others = messages_.empty() ? 2 : 3;
  return std::max<std::size_t>(size().ws_row, others) - others;
}

void LiveScreen::draw(const std::string& title, const std::function<void(Output&)>& write_table) {
  if (const pid_t owner = ::tcgetpgrp(output_.fd()); owner > 0 && owner != ::getpgrp()) return;
  std::string text = title + "\n";
  Output table;
  table.write_through([&text](int /*fd*/, const std::string& bytes) {
    text += bytes;
    return 0;
  });
  write_table(table);
  table.flush();
  if (!messages_.empty()) text += printable(trim(messages_.back()));

  drawn_size_ = size();
  drawn_messages_ = messages_.size();
  std::string& out = output_.buffer();
  if (terminal.exchange(output_.fd()) < 0) out += kEnter;
  out += "\x1b[H";
  std::size_t rows = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || rows == drawn_size_.ws_row) continue;
    out.append(rows++ > 0 ? "\r\n" : "").append("\x1b[2K");
    out += first_characters(line, drawn_size_.ws_col);
  }
  // From the start of the next line, or the last character of a full one would go too.
  if (rows < drawn_size_.ws_row) out += "\r\n\x1b[J";
  output_.flush();
}

}  // namespace sdt
