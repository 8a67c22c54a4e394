// What a check has shown, for a methods section and for repeating it elsewhere. docs/reference/check.md has the format.
#pragma once

#include <string>
#include <vector>

#include "check.hpp"
#include "check/trial.hpp"

namespace tilemul::cli {

struct Record {
  struct Machine {
    std::string tilemul, lapack, glibc;  ///< their versions
    std::string cpu, architecture, isa;
  };
  struct Run {
    std::string variation;
    std::string difference;  ///< from the first run, or empty
  };

  Machine machine;
  CheckOptions options;
  int threads = 0;
  Settings settings;
  std::vector<std::string> reached, unreached;
  std::vector<Run> runs;  ///< after the first
  Calls calls;
  std::vector<Output> outputs;

  bool agreed() const;
  /// Of the calls and the outputs.
  std::string digest() const;
};

/// Without any later run.
Record record_of(const CheckOptions& options, const Trial& first);

std::string to_text(const Record& record);
std::string to_json(const Record& record);

/// Only the parts that a further check needs.
Record read_record(const std::string& path);

}  // namespace tilemul::cli
