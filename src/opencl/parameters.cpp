#include "opencl/parameters.hpp"

#include <numeric>
#include <utility>

namespace tilemul::internal::opencl {
namespace {

using Sizes = std::vector<std::pair<Index, Index>>;
using std::to_string;

std::vector<Parameters> gpu_candidates(const Limits& limits, Type type) {
  // An item's sums take 16 to 64 registers; a complex sum is four reals.
  const Sizes tiles = type == Type::float32   ? Sizes{{8, 4}, {4, 4}, {8, 8}, {2, 2}}
                      : type == Type::float64 ? Sizes{{4, 4}, {8, 4}, {4, 2}, {2, 2}}
                      : is_single(type)       ? Sizes{{4, 2}, {4, 4}, {2, 2}}
                                              : Sizes{{2, 2}, {4, 2}, {2, 1}};
  std::vector<Parameters> found;
  for (const auto& [down, across] : Sizes{{16, 16}, {16, 8}, {8, 8}, {8, 4}, {4, 4}, {2, 2}, {1, 1}})
    for (const auto& [rows, columns] : tiles)
      for (const Index depth : {16, 8, 32}) {
        const Index slab_bytes = depth * ((down * rows + across * columns) * size_of(type) + 32);
        const bool items_share_evenly = rows * depth >= across && columns * depth >= down;
        if (down * across <= limits.group_items && slab_bytes <= limits.local_bytes && items_share_evenly)
          found.push_back({Form::gpu, rows, columns, down, across, depth, 1, down * rows});
      }
  return found;
}

std::vector<Parameters> cpu_candidates(const Limits& limits, Type type) {
  // In vectors and reals. Of the CPUs with fma, those with vectors of 32 bytes have 16 registers, and the others 32.
  const Sizes tiles = limits.vector_bytes == 32 ? Sizes{{2, 6}, {3, 4}, {2, 4}, {2, 12}, {1, 4}}
                                                : Sizes{{3, 8}, {2, 12}, {4, 6}, {2, 6}, {1, 4}};
  const Index run_bytes = run_length * size_of(type);
  std::vector<Parameters> found;
  for (Index bytes = std::clamp<Index>(limits.vector_bytes, 16, 64); bytes >= 16; bytes /= 2)
    for (const auto& [vectors, reals] : tiles) {
      const Index rows = vectors * bytes / size_of(type), columns = reals / parts_of(type);
      Index last = 0;
      // PoCL's local memory is as large as L2, which also has to hold B and C. A complex block has half the rows to
      // repay the packing of B, so it takes more.
      for (const Index eighths : {is_complex(type) ? 4 : 3, is_complex(type) ? 3 : 4, 2}) {
        const Index block_rows = std::max(rows, round_down(limits.local_bytes * eighths / 8 / run_bytes, rows));
        if (block_rows != std::exchange(last, block_rows) && (block_rows + columns) * run_bytes <= limits.local_bytes)
          found.push_back({Form::cpu, rows, columns, 1, 1, run_length, bytes / size_of(real_of(type)), block_rows});
      }
    }
  return found;
}

}  // namespace

std::string Parameters::text() const {
  const std::string tiles = "tiles of " + to_string(item_rows) + " x " + to_string(item_columns);
  if (form == Form::cpu)
    return tiles + ", " + to_string(lanes) + " lanes, blocks of " + to_string(block_rows) + " rows";
  return tiles + ", groups of " + to_string(group_rows) + " x " + to_string(group_columns) + ", depth " +
         to_string(depth);
}

std::string Parameters::compiler_options(Type type) const {
  // Without -w, some compilers print to the program's standard error.
  std::string options = is_single(type) ? "-w -DREAL=float" : "-w -DREAL=double";
  for (const auto& [name, value] : {std::pair{"PARTS", parts_of(type)},
                                    {"RUN", run_length},
                                    {"ITEM_ROWS", item_rows},
                                    {"ITEM_COLUMNS", item_columns},
                                    {"GROUP_ROWS", group_rows},
                                    {"GROUP_COLUMNS", group_columns},
                                    {"DEPTH", depth},
                                    {"LANES", lanes}})
    options += std::string(" -D") + name + '=' + to_string(value);
  return options;
}

int Parameters::distance(const Parameters& other) const {
  return (item_rows != other.item_rows || item_columns != other.item_columns) + (items() != other.items()) +
         (depth != other.depth) + (lanes != other.lanes) + (block_rows != other.block_rows);
}

std::vector<Parameters> candidates(const Limits& limits, Type type) {
  return limits.form == Form::gpu ? gpu_candidates(limits, type) : cpu_candidates(limits, type);
}

Block block_for(const Parameters& parameters, Index units, Index m, Index n, Index count) {
  if (parameters.form == Form::gpu) return {parameters.block_rows, parameters.group_columns * parameters.item_columns};

  constexpr Index narrowest = 64;  // that repays the packing of A
  constexpr Index widest = 1 << 20;
  // Rows are cut finer only if there are too few columns to give each core a block.
  const Index most_across = std::max<Index>(1, n / narrowest);
  const Index most_rows = std::min(parameters.block_rows, ceil_div(m, ceil_div(units, most_across * count)));
  const Index rows = even_piece(m, most_rows, parameters.item_rows);
  // Unless there are many, the blocks are a multiple of the cores, and at least two for each.
  const Index strips = ceil_div(m, rows) * count;
  const Index across = strips >= 8 * units ? 1 : round_up(ceil_div(2 * units, strips), units / std::gcd(strips, units));
  return {rows, round_up(std::min(widest, ceil_div(n, std::min(across, most_across))), parameters.item_columns)};
}

}  // namespace tilemul::internal::opencl
