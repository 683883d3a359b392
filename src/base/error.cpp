#include "base/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace sdt {
namespace {

std::string one_line(const Diagnosis& diagnosis) {
  std::string line = diagnosis.subject.empty() ? "" : diagnosis.subject + ": ";
  line += diagnosis.cause;
  if (!diagnosis.remedy.empty()) line += "; " + diagnosis.remedy;
  return line;
}

const char* usual_remedy(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
    case ENAMETOOLONG:
      return "check the path";
    case EACCES:
    case EPERM:
      return "check the permissions, or run as root";
    case ELOOP:
      return "the symbolic links form a loop: name the real file";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return "free some space and try again";
    case EROFS:
      return "use a writable file system";
    case EMFILE:
      return "raise the limit with `ulimit -n`";
    default:
      return "";
  }
}

}  // namespace

Error::Error(Diagnosis diagnosis)
    : std::runtime_error(one_line(diagnosis)), diagnosis_(std::move(diagnosis)) {}

Error system_error(std::string subject, std::string_view action, int code, std::string remedy) {
  return Error({.subject = std::move(subject),
                .cause = fmt::format("cannot {}: {}", action, std::strerror(code)),
                .remedy = remedy.empty() ? usual_remedy(code) : std::move(remedy)});
}

}  // namespace sdt
