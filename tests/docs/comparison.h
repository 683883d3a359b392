// Whether a command has printed what its page shows. runner.h says what is not compared.
#pragma once

#include <string_view>

#include "docs/page.h"

namespace sdt::test {

bool is_as_shown(const Step& step, std::string_view printed);

}  // namespace sdt::test
