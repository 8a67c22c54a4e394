// The table of calls that ends `tilemul run --report`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reproducible.hpp"
#include "runtime/call_table.hpp"

namespace tilemul::cli {

struct Report {
  struct Row {
    internal::CallShape shape;
    std::uint64_t calls;
    double seconds, flops;
  };

  /// A BLAS or LAPACK that was not reached.
  struct Library {
    std::string path;
    std::string caller, routine;  ///< one that is bound to it; empty if nothing calls it by name
  };

  struct Device {
    std::string name, model;
    double flops;
  };

  double wall_seconds = 0;
  std::uint64_t programs = 0;  ///< that loaded the library
  std::uint64_t calls = 0;
  double seconds = 0;
  bool shapes_dropped = false;        ///< the cheapest, for lack of room
  std::vector<Row> routines, shapes;  ///< longest first
  std::vector<Device> devices{};      ///< that were given work
  std::vector<Library> unreached{};
  bool all_arrived = false;  ///< as far as the loaded libraries show
  Settings settings{};       ///< of --reproducible
};

Report report_of(const internal::CallTable& table, double wall_seconds);

/// To standard error, which leaves the program's output alone.
void print(const Report& report);

}  // namespace tilemul::cli
