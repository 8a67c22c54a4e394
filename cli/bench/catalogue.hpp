// Which shapes `tilemul bench` times.
#pragma once

#include <string>
#include <vector>

#include "bench/shape.hpp"

namespace tilemul::cli {

/// The given shapes and those of the file, or else the built-in ones; of these, only the named classes.
std::vector<Shape> select_shapes(const std::vector<std::string>& given, const std::string& file,
                                 const std::vector<std::string>& classes);

}  // namespace tilemul::cli
