#include "cpu/small.hpp"

#include "cpu/pack.hpp"

namespace tilemul::internal {
namespace {

[[gnu::always_inline]] inline void multiply_strip(const TileTable& tiles, Line& line, Index columns, const Byte* a,
                                                  const Byte* b, Byte* c) {
  cover_strip(tiles[line.rows], columns, line,
              [&](TileFunction tile, Index j) { tile(line, a, b + j * line.b_column, c + j * line.c_column); });
}

}  // namespace

void multiply_small_in_place(const Kernel& kernel, Line& line, Index columns, const Byte* a, const Byte* b, Byte* c) {
  const Index rows = line.rows;
  Index i = 0;
  if (columns <= kernel.tile_columns && rows > Index{3} * kernel.tiles.rows) {
    // Strips of a single tile make one line.
    line.rows = kernel.tiles.tallest[columns];
    line.count = rows / line.rows - 1;
    line.a_next = line.c_next = line.rows * line.a_row;
    kernel.tiles[line.rows].by_width[columns - 1](line, a, b, c);
    line.a_next = 0;
    i = line.count * line.rows;
  }
  for (; i < rows; i += line.rows) {
    line.rows = strip_rows(kernel, rows - i, columns);
    multiply_strip(kernel.tiles, line, columns, a + i * line.a_row, b, c + i * line.a_row);
  }
}

void multiply_small_packing(const Kernel& kernel, Line& line, Index columns, const Byte* a, const Byte* b, Byte* c) {
  const Index rows = line.rows;
  const Index element = size_of(kernel.type);
  const View from{as_bytes(a), line.a_row, line.a_step};
  if (from.column_stride == element && columns <= kernel.transposing[1].columns) {
    const Index height =
        columns <= kernel.transposing[kernel.transposing.rows].columns ? kernel.transposing.rows : kernel.lanes;
    for (const Range strip : split(rows, height)) {
      line.rows = strip.size();
      kernel.transposing[line.rows].by_width[columns - 1](line, from.at(strip.begin, 0), b, c + strip.begin * element);
    }
    return;
  }

  alignas(cache_line) Byte buffer[stack_bytes];
  for (Index i = 0; i < rows; i += line.rows) {
    line.rows = strip_rows(kernel, rows - i, columns);
    while (packed_step(line.rows, kernel.type) * line.depth > stack_bytes)
      line.rows = round_down(line.rows - 1, kernel.lanes);
    line.a_step = packed_step(line.rows, kernel.type);
    pack(kernel, from.from(i, 0), line.rows, line.depth, {buffer, 0, element, line.a_step}, line.rows);
    multiply_strip(kernel.tiles, line, columns, buffer, b, c + i * element);
  }
}

}  // namespace tilemul::internal
