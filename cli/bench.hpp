// tilemul bench: multiplies, checks each result, and races other BLAS libraries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/contender.hpp"
#include "bench/shape.hpp"
#include "info.hpp"
#include "tilemul/tilemul.h"

namespace tilemul::cli {

struct BenchOptions {
  std::vector<std::string> shapes;
  std::string shapes_file;
  std::vector<std::string> classes;
  std::vector<std::string> against;
  bool alone = false;
  int threads = 0;
  int rounds = 5;
  double seconds = 0.02;
  bool list = false;
  bool json = false;
};

/// All libraries on one shape. The first is tilemul.
struct Heat {
  Shape shape;
  std::vector<Result> results;

  std::optional<double> gflops(std::size_t library) const;
  std::optional<double> gflop_per_joule(std::size_t library) const;
  std::optional<double> fastest_peer() const;  ///< its GFLOP/s
  /// Our speed over that of the fastest peer; 0 if our result was wrong.
  std::optional<double> ratio() const;
};

struct Race {
  struct Standing {
    std::string group;
    double mean, worst;  ///< of the ratios; the mean is geometric
  };

  Installation machine;
  tilemul_roofline roofline;
  Energy energy;
  std::vector<Library> libraries;
  std::vector<Heat> heats;

  std::optional<double> share_of_peak(const Heat& heat) const;
  std::vector<Standing> standings() const;
};

/// Returns 1 if a result of tilemul's was wrong.
int bench(const BenchOptions& options);

}  // namespace tilemul::cli
