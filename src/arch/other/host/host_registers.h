// A host on which no engine runs. Hit programs only read recordings there, so any numbers will do.
#pragma once

#include "../../x86_64/host/host_registers.h"
