// How the command ends.
#pragma once

#include <cstdio>
#include <exception>
#include <new>

namespace tilemul::cli {

constexpr int refused = 2;  // the exit status for bad input

/// That of `command`, unless it throws or its output cannot be written.
inline int exit_status(int (*command)(int, char**), int argc, char** argv) {
  try {
    const int status = command(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::perror("tilemul: cannot write the output");
  } catch (const std::bad_alloc&) {
    std::fputs("tilemul: not enough memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tilemul: %s\n", error.what());
  }
  return refused;
}

}  // namespace tilemul::cli
