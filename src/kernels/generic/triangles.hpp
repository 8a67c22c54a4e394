// The triangle kernels. Lanes hold right-hand sides and the triangle is broadcast, so that no element
// outside it is ever touched, and the sums of a tile simply go on into its own small triangle.
#pragma once

#include "kernels/generic/divisor.hpp"
#include "kernels/generic/remainder.hpp"

namespace tilemul::internal {

template <class V>
void invert_diagonal(const View& t, Index size, Divisor* divisors) {
  for (Index i = 0; i < size; ++i) divisors[i] = divisor_of<V>(t.at(i, i), t.conjugate);
}

/// `width` rows of a diagonal block, from row `first`, whose elements of T start at `t`.
template <class V, int height, int width, bool solve>
[[gnu::always_inline]] inline void triangle_rows(const TriangleBlock& block, const Byte* t, Index first, Byte* strip,
                                                 Index row_bytes) {
  using Raw = typename V::Raw;
  const Index across = block.t.across;
  const Index step = block.t.step;
  const bool unit = block.unit;

  Tile<V, height, width> tile;
  tile.clear();
  if (V::parts == 1 && height == 1 && block.sums != nullptr)
    tile.template for_each<width>(
        [&](int j, int v) { tile.sums[j][v] = V::load(block.sums + (first + j) * block.sums_step, V::first(1)); });
  Byte* x = strip;
  for (Index p = 0; p < first; ++p, x += row_bytes, t += step) tile.step(x, t, across);

  const Combine<V> combine(false, block.conjugate);
  const Factor<V> alpha(solve ? Scalar{-1, 0} : block.alpha);
  Raw row[height];
  const auto each = [&](const auto& visit) { tile.template for_each<1>([&](int, int v) { visit(v); }); };
  const auto add_row_to = [&](int j) {
#pragma GCC unroll 2
    for (int part = j * V::parts; part < (j + 1) * V::parts; ++part)
      each([&](int v) { tile.sums[part][v] = V::fma(row[v], tile.broadcast(t, across, part), tile.sums[part][v]); });
  };

#pragma GCC unroll 8
  for (int j = 0; j < width; ++j, x += row_bytes, t += step) {
    each([&](int v) { row[v] = tile.load(x, v); });
    if constexpr (solve) {
      each([&](int v) { row[v] = alpha.fold(tile.sum(combine, j, v), row[v]); });
      if (!unit) divide<V>(row, block.divisors[first + j]);
      each([&](int v) { tile.store(x, v, row[v]); });
    } else {
      if (unit) {
        each([&](int v) { tile.sums[j * V::parts][v] += row[v]; });
      } else {
        add_row_to(j);
      }
      each([&](int v) { tile.store(x, v, alpha.fold(tile.sum(combine, j, v), Raw{})); });
    }
#pragma GCC unroll 8
    for (int below = 1; below < width; ++below)
      if (below > j) add_row_to(below);
  }
}

/// The same in the order of factorisations.
template <class V, int height, int width>
[[gnu::always_inline]] inline void eliminate_rows(const TriangleBlock& block, const Byte* t, Index first, Byte* x,
                                                  Index row_bytes) {
  const Index across = block.t.across;
  const Index step = block.t.step;
  Remainder<V, height, width> tile;
  tile.start(x + first * row_bytes, row_bytes, block.conjugate);
  for (Index p = 0; p < first; ++p, x += row_bytes, t += step) tile.subtract(x, t, across);
#pragma GCC unroll 8
  for (int j = 0; j < width; ++j, t += step) {
    if (!block.unit) divide<V>(tile.column(j), block.divisors[first + j]);
    tile.subtract(tile.column(j), t, across, j + 1);
  }
  tile.finish(x, row_bytes);
}

/// The same rows of several strips, which lie side by side.
template <class V, int height, int width, Triangular operation>
[[gnu::flatten, gnu::noinline]] void triangle_micropanel(const TriangleBlock& block, const Byte* t, Index first,
                                                         const Strips& strips) {
  const auto [begin, end, row_bytes] = strips;
  for (Byte* strip = begin; strip < end; strip += height * V::bytes) {
    if constexpr (operation == Triangular::eliminate) {
      eliminate_rows<V, height, width>(block, t, first, strip, row_bytes);
    } else {
      triangle_rows<V, height, width, operation == Triangular::solve>(block, t, first, strip, row_bytes);
    }
  }
}

template <class V, int height, int width, Triangular operation>
void first_triangle_micropanel(const TriangleBlock& block, const Strips& strips) {
  if constexpr (width > 1)
    if (block.first_rows < width) return first_triangle_micropanel<V, height, width - 1, operation>(block, strips);
  triangle_micropanel<V, height, width, operation>(block, block.t_first, 0, strips);
}

/// A solve needs the new rows above each row, and a product the old ones, so they go in opposite directions.
template <class V, int height, Triangular operation>
void apply_triangle(const TriangleBlock& block, const Strips& strips) {
  constexpr int width = micropanel_rows(operation, V::type, widest_tile<V>(V::Isa::tile_vectors));
  constexpr bool down = operation != Triangular::multiply;
  assert(block.size <= run_length && block.first_rows >= 1 && (block.size - block.first_rows) % width == 0);
  assert((strips.end - strips.begin) % (height * V::bytes) == 0);
  const Index micropanels = (block.size - block.first_rows) / width;
  if (down) first_triangle_micropanel<V, height, width, operation>(block, strips);
  for (Index i = 0; i < micropanels; ++i) {
    const Index index = down ? i : micropanels - 1 - i;
    triangle_micropanel<V, height, width, operation>(block, block.t.data + index * block.t.next,
                                                     block.first_rows + index * width, strips);
  }
  if (!down) first_triangle_micropanel<V, height, width, operation>(block, strips);
}

/// Tiles would spend their time on copying the right-hand sides. Here each row of them is one vector on the stack.
template <class V>
[[gnu::flatten]] void apply_tiny_triangle(bool solves, const Scalar& alpha, const Matrix& t, const Matrix& b) {
  assert(t.rows <= tiny_triangle_rows);
  const Index size = t.rows, down = b.view.row_stride, across = b.view.column_stride;
  const bool unit = t.view.structure == Structure::unit_triangular, scales = alpha.re != 1 || alpha.im != 0;
  const Combine<V> combine(false, t.view.conjugate);
  const Factor<V> factor(alpha), minus(-1, 0);
  Divisor divisors[tiny_triangle_rows];
  if (solves && !unit) invert_diagonal<V>(t.view, size, divisors);
  for (Index j = 0; j < b.columns; j += V::lanes) {
    const Index count = V::least(V::lanes, b.columns - j);
    const auto mask = V::first(count);
    Index lanes[V::lanes];  // the spare ones repeat the last column
    each<V::lanes>([&](int lane) { lanes[lane] = V::least(lane, count - 1) * across; });
    typename V::Raw x[tiny_triangle_rows];
    Byte* row = b.view.at(0, j);
    for (Index i = 0; i < size; ++i, row += down) {
      x[i] = across == V::element ? V::operand(row, mask) : V::generate([&](int r) {
        return V::read(row + lanes[r / V::parts] + r % V::parts * sizeof(typename V::Real));
      });
      Tile<V, 1, 1> tile;
      tile.clear();
      const Byte* element = t.view.at(i, 0);
      for (Index p = 0; p < (solves || unit ? i : i + 1); ++p, element += t.view.column_stride)
        tile.step(0, x[p], element, 0);
      if (!solves && unit) tile.sums[0][0] += x[i];
      typename V::Raw result[1];
      if (solves) {
        result[0] = minus.fold(tile.sum(combine, 0, 0), scales ? factor.scale(x[i]) : x[i], false);
        if (!unit) divide<V>(result, divisors[i]);
        x[i] = result[0];
      } else {
        result[0] = factor.fold(tile.sum(combine, 0, 0), typename V::Raw{});
      }
      if (across == V::element) {
        V::store(row, result[0], mask);
      } else {
        each<V::lanes>([&](int lane) {
          __builtin_memcpy(row + lanes[lane], reinterpret_cast<Byte*>(result) + lane * V::element, V::element);
        });
      }
    }
  }
}

template <class V>
struct TriangleFamily {
  static consteval TriangleKernels kernels() {
    using enum Triangular;
    constexpr int wide = V::Isa::tile_vectors;
    return {invert_diagonal<V>,
            {{apply_triangle<V, 1, multiply>, apply_triangle<V, wide, multiply>},
             {apply_triangle<V, 1, solve>, apply_triangle<V, wide, solve>},
             {apply_triangle<V, 1, eliminate>, apply_triangle<V, wide, eliminate>}},
            apply_tiny_triangle<V>};
  }
};

}  // namespace tilemul::internal
