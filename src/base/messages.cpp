#include "base/messages.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "base/files.h"
#include "base/message_hooks.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string program_name = "sdt";
bool progress_is_shown = false;

// Writes over any progress line. There is nowhere to report a failure.
void write_message(const std::string& text) {
  const std::string_view erase = std::exchange(progress_is_shown, false) ? kEraseLine : "";
  std::string lines = std::string(erase) + text;
  if (message_hooks().write) return message_hooks().write(std::move(lines));
  static_cast<void>(write_all(STDERR_FILENO, lines));
}

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

MessageHooks& message_hooks() {
  static MessageHooks hooks;
  return hooks;
}

void set_program_name(std::string name) { program_name = std::move(name); }

void note(std::string_view text) { write_message(program_name + ": " + printable(text) + "\n"); }

void warn(std::string_view text) {
  if (message_hooks().on_warning) message_hooks().on_warning(text);
  warn_beside_data(text);
}

void warn_beside_data(std::string_view text) { note("warning: " + std::string(text)); }

void report_error(const Error& error) {
  note(error.what());
  const Diagnosis& diagnosis = error.diagnosis();
  if (diagnosis.quote.empty()) return;
  const std::string indent(printable(diagnosis.quote.substr(0, diagnosis.column)).size(), ' ');
  write_message("  " + printable(diagnosis.quote) + "\n  " + indent + "^\n");
}

Progress::Progress() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { clear(); }

void Progress::clear() {
  if (progress_is_shown) write_message("");
}

void Progress::show(std::string_view text) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  write_message(printable(printable(text).substr(0, terminal_width() - 1)));
  progress_is_shown = true;
}

}  // namespace sdt
