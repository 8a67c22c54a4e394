// tilemul run: starts a program with the library preloaded.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tilemul::cli {

struct RunOptions {
  std::vector<std::string> program;
  int threads = 0;
  std::string isa;
  bool batch_invariant = false;
  bool fast = false;
  bool reproducible = false;
  bool lapack = true;
  std::string lapack_library;
  std::optional<bool> mpi;  ///< by default, if mpirun started this process
  int integer_bits = 0;
  bool report = false;
  std::string report_file;
  bool verbose = false;
};

/// Ends as the program ends. Without a report, the program replaces this process.
int run(const RunOptions& options);

/// Sets this process's variables, for the programs that it starts.
void prepare_environment(const RunOptions& options);

/// How many threads tilemul gets, unless the program limits them.
int threads_of(const RunOptions& options);

/// Replaces this process. Returns only on failure, with the status that a shell gives it.
int become(const std::vector<std::string>& program);

}  // namespace tilemul::cli
