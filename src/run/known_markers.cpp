#include "run/known_markers.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/messages.h"
#include "base/text.h"
#include "elf/dynamic_symbols.h"

namespace sdt {
namespace {

struct Reason {
  std::string_view probes;  // patterns, between spaces
  const char* text;

  [[nodiscard]] bool covers(const std::string& probe) const {
    const auto patterns = split(probes, ' ');
    return std::any_of(patterns.begin(), patterns.end(), [&](std::string_view pattern) {
      return ::fnmatch(std::string(pattern).c_str(), probe.c_str(), 0) == 0;
    });
  }
};

constexpr const char* kPythonEntry =
    "Python 3.11 fires function__entry for a plain call only while python:line is traced too; "
    "count function__return instead, or add --and -e python:line --count";

constexpr Reason kSilences[] = {
    {"ruby:method__entry ruby:method__return",
     "Ruby fires its method markers only while a TracePoint is enabled; start the program as "
     "ruby -e 'TracePoint.new(:call, :return) {}.enable; load \"app.rb\"', or add that first "
     "statement to it"},
    {"php:function__* php:execute__* php:compile__file__*",
     "PHP fires its function, execute and compile markers only if it starts with "
     "USE_ZEND_DTRACE=1 in its environment"},
    {"php:error",
     "php:error needs USE_ZEND_DTRACE=1 in PHP's environment, and PHP 8.2 does not fire it even "
     "then"},
    {"hotspot:method__entry hotspot:method__return",
     "Java fires its method markers only if it starts with -XX:+DTraceMethodProbes"},
    {"hotspot:object__alloc",
     "Java fires object__alloc only if it starts with -XX:+DTraceAllocProbes"},
    {"hotspot:monitor__*",
     "Java fires its monitor markers only if it starts with -XX:+DTraceMonitorProbes"},
    {"python:function__entry", kPythonEntry}};

constexpr Reason kAbsences[] = {
    {"python:function__* python:line",
     "Python 3.12 and 3.13 have no function or line markers, and a Python that was built without "
     "--with-dtrace has none at all"},
    {"libc:* libpthread:* rtld:*",
     "glibc has markers only if it was built with --enable-systemtap, which Debian's is not"},
    {"glib:* gobject:* gio:*",
     "GLib has markers only if it was built with -Ddtrace, which Debian's is not"}};

bool any_marker(const std::vector<Question>& questions, const auto& is_wanted) {
  for (const Question& question : questions) {
    for (const auto* part : {&question.probes, &question.ends, &question.during, &question.until}) {
      for (const Description& each : *part) {
        if (each.is_marker && is_wanted(each)) return true;
      }
    }
  }
  return false;
}

}  // namespace

bool names_late_provider(const std::vector<Question>& questions) {
  return any_marker(questions, [](const Description& marker) {
    return marker.provider.starts_with("hotspot") || marker.provider == "hs_private";
  });
}

Diagnosis with_known_absence(Diagnosis error, const std::vector<Question>& questions) {
  for (const Reason& reason : kAbsences) {
    const auto is_explained = [&](const Description& marker) {
      return error.cause == "nothing matches '" + marker.text + "'" &&
             reason.covers(marker.provider + ":" + marker.name);
    };
    if (any_marker(questions, is_explained))
      error.remedy.insert(0, std::string(reason.text) + (error.remedy.empty() ? "" : "; "));
  }
  return error;
}

std::vector<std::string> reasons_for_silence(const std::set<std::string>& probes) {
  std::vector<std::string> reasons;
  for (const Reason& reason : kSilences) {
    const auto is_covered = [&](const std::string& probe) { return reason.covers(probe); };
    if (std::any_of(probes.begin(), probes.end(), is_covered)) reasons.emplace_back(reason.text);
  }
  return reasons;
}

void warn_of_unreliable_markers(const Planner& planner, const std::set<std::string>& probes) {
  if (!probes.contains("python:function__entry") || probes.contains("python:line")) return;
  // 3.11 is the first release with this symbol, and the last with the marker.
  for (const auto& each : planner.modules()) {
    for (const Symbol& symbol : read_dynamic_symbols(*each.module.file)) {
      if (symbol.name == "Py_Version") return warn(kPythonEntry);
    }
  }
}

}  // namespace sdt
