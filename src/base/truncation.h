#pragma once

namespace sdt {

// The owner of a file that we map can cut it short at any time, and a read past its new end raises
// SIGBUS. From this call on such a read gives zeros, and a warning names the file.
void survive_truncated_files();

}  // namespace sdt
