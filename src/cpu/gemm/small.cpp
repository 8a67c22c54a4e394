#include "cpu/gemm/small.hpp"

#include <tuple>
#include <utility>

#include "cpu/gemm/diagonal.hpp"
#include "cpu/gemm/pack.hpp"

namespace tilemul::internal::cpu {
namespace {

[[gnu::always_inline]] inline void multiply_strip(const TileTable& tiles, TileCall& call, Index columns, const Byte* a,
                                                  const Byte* b, Byte* c) {
  cover_strip(tiles[call.rows], columns, call,
              [&](TileFunction tile, Index j) { tile(call, a, b + j * call.b_column, c + j * call.c_column); });
}

}  // namespace

void multiply_small_in_place(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                             Byte* c) {
  const Index rows = call.rows;
  Index i = 0;
  // Each call walks down a column of tiles, so that its part of B stays in L1, if the strips outnumber the tiles
  // across, and A is read once or stays in L1.
  constexpr Index cached_bytes = Index{16} << 10;
  call.rows = columns < kernel.tile_columns ? kernel.tiles.tallest[columns] : kernel.tile_rows;
  if (rows >= 4 * call.rows &&
      (columns <= kernel.tile_columns || (rows > 2 * columns && rows * call.a_row * call.depth <= cached_bytes))) {
    const Index strips = rows / call.rows - 1;
    cover_strip(kernel.tiles[call.rows], columns, call, [&](TileFunction tile, Index first) {
      const auto [across, b_next, c_next] = std::tuple(call.count, call.b_next, call.c_next);
      call.count = strips;
      call.a_next = call.c_next = call.rows * call.a_row;
      call.b_next = 0;
      for (Index j = 0; j < across; ++j)
        tile(call, a, b + first * call.b_column + j * b_next, c + first * call.c_column + j * c_next);
    });
    call.a_next = 0;
    i = strips * call.rows;
  }
  for (; i < rows; i += call.rows) {
    call.rows = strip_rows(kernel, rows - i, columns);
    multiply_strip(kernel.tiles, call, columns, a + i * call.a_row, b, c + i * call.a_row);
  }
}

void multiply_small_packing(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                            Byte* c) {
  const Index rows = call.rows;
  const Index element = size_of(kernel.type);
  const View from{as_bytes(a), call.a_row, call.a_step};
  if (from.column_stride == element && columns <= kernel.transposing[1].columns) {
    const Index height =
        columns <= kernel.transposing[kernel.transposing.rows].columns ? kernel.transposing.rows : kernel.lanes;
    Index whole = 0;
    if (rows >= 4 * height) {
      whole = rows & -height;
      call.count = whole / height;
      call.rows = height;
      call.a_next = height * from.row_stride;
      call.c_next = height * element;
      kernel.transposing[height].by_width[columns - 1](call, a, b, c);
      call.count = 1;
    }
    for (const Range strip : split({whole, rows}, height)) {
      call.rows = strip.size();
      kernel.transposing[call.rows].by_width[columns - 1](call, from.at(strip.begin, 0), b, c + strip.begin * element);
    }
    return;
  }

  // Short strips are copied several at a time.
  constexpr Index shared_bytes = Index{8} << 10;
  alignas(cache_line) Byte buffer[stack_bytes];
  const Index shared_rows = shared_bytes / (kernel.tile_rows * element * call.depth) * kernel.tile_rows;
  const bool cached = std::exchange(call.a_ahead, 0) == 0;
  call.a_row = element;
  for (Index i = 0, height = 0; i < rows; i += height) {
    height = rows - i <= shared_rows + kernel.lanes ? rows - i
                                                    : std::max(shared_rows, strip_rows(kernel, rows - i, columns));
    while (packed_step(height, kernel.type) * call.depth > stack_bytes) height = round_down(height - 1, kernel.lanes);
    call.rows = height;
    call.a_step = packed_step(height, kernel.type);
    pack(kernel, from.from(i, 0), height, call.depth, {buffer, 0, element, call.a_step, cached}, height);
    multiply_small_in_place(kernel, call, columns, buffer, b, c + i * element);
  }
}

void multiply_shallow(const TileKernels& kernel, TileCall& call, Index columns, const Byte* a, const Byte* b,
                      const View& c) {
  alignas(cache_line) Byte buffer[stack_bytes];
  const Index element = size_of(kernel.type), rows = call.rows;
  const View from{as_bytes(a), call.a_row, call.a_step};
  const ShallowFunction shallow = kernel.shallow[call.depth - 1];
  const Index bytes = rows * element * call.depth;
  call.count = columns;
  // Every column of C reads A again, so A must stay in L1, and unless C is tiny, its loads must not cross lines.
  if (bytes <= limits::shallow_a_bytes && from.row_stride == element &&
      from.column_stride % limits::crowding_bytes != 0 &&
      ((rows | columns) < limits::tiny_side || is_aligned(from, kernel.lanes * element)))
    return shallow(call, a, b, c);
  call.a_row = element;
  const Index height = bytes <= limits::shallow_a_bytes
                           ? rows
                           : even_piece(rows, limits::shallow_a_bytes / (element * call.depth), kernel.lanes);
  call.a_step = round_up(height * element, cache_line) | cache_line;
  for (const Range own : split(rows, height)) {
    call.rows = own.size();
    pack(kernel, from.from(own.begin, 0), own.size(), call.depth, {buffer, 0, element, call.a_step, true}, own.size());
    shallow(call, buffer, b, c.from(own.begin, 0));
  }
}

void multiply_small_triangle(const TileKernels& kernel, const Problem& problem, bool in_place) {
  constexpr Index room = Index{16} << 10;  // the square of the tallest tile
  alignas(cache_line) Byte sums[room];
  alignas(cache_line) Byte buffer[stack_bytes];
  const Index element = size_of(kernel.type);
  const Index lanes = kernel.lanes;
  const View& c = problem.c;
  const bool transposing = !in_place && problem.a.column_stride == element && problem.m <= lanes;
  const TileTable& tiles = transposing ? kernel.transposing : kernel.tiles;
  const bool packs = !in_place && !transposing;
  Index height = problem.m;
  if (height > kernel.tile_rows + lanes || height * sums_column(height, kernel.type) > room) height = kernel.tile_rows;
  while (packs && packed_step(height, kernel.type) * problem.k > stack_bytes) height = round_down(height - 1, lanes);

  const Update update = update_of(problem);
  TileCall call = tile_call_of(problem);
  if (packs) {
    call.a_row = element;
    call.a_step = packed_step(height, kernel.type);
  }
  const Index column = sums_column(height, kernel.type);
  // The short strip goes where the triangle is narrow.
  Range rows{0, c.lower && height < problem.m ? (problem.m - 1) % height + 1 : height};
  for (; rows.begin < problem.m; rows = {rows.end, std::min(problem.m, rows.end + height)}) {
    const Range square{std::clamp<Index>(rows.begin + c.diagonal, 0, problem.n),
                       std::clamp<Index>(rows.end + c.diagonal, 0, problem.n)};
    const Range beside = c.lower ? Range{0, square.begin} : Range{square.end, problem.n};
    if (square.empty() && beside.empty()) continue;
    const Byte* a = packs ? buffer : problem.a.at(rows.begin, 0);
    if (packs)
      pack(kernel, problem.a.from(rows.begin, 0), rows.size(), problem.k, {buffer, 0, element, call.a_step}, height);

    // The square on the diagonal goes through stored sums, without the vectors that lie outside the triangle.
    const View corner = c.from(rows.begin, square.begin);
    call.update.write = Write::sums;
    call.c_column = column;
    const Byte* b = problem.b.at(0, square.begin);
    const View held{sums, element, column};
    sum_diagonal(tiles, call, corner, rows.size(), square.size(), a, b, held, [&] {
      for (Range columns{0, 0}; columns.end < square.size();) {
        columns = {columns.end, square.size()};
        if (columns.size() > tiles[corner.stored_rows({0, rows.size()}, columns).size()].columns)
          columns.end = std::min(columns.end, columns.begin + lanes);
        const Range stored = corner.stored_rows({0, rows.size()}, columns);
        call.rows = stored.size();
        multiply_strip(tiles, call, columns.size(), a + stored.begin * call.a_row, b + columns.begin * call.b_column,
                       held.at(stored.begin, columns.begin));
      }
    });
    call.update.write = update.write;
    call.c_column = c.column_stride;
    call.rows = rows.size();
    if (!beside.empty())
      multiply_strip(tiles, call, beside.size(), a, problem.b.at(0, beside.begin), c.at(rows.begin, beside.begin));
    kernel.fold(update, sums, column, corner, rows.size(), square.size());
  }
}

}  // namespace tilemul::internal::cpu
