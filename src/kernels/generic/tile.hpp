// The one tile body. Every height, width, edge and type of every vector instruction set is stamped from it.
#pragma once

#include "kernels/generic/fold.hpp"
#include "kernels/generic/transpose.hpp"
#include "kernels/tiles.hpp"

namespace tilemul::internal {

/// The most columns whose sums fit the registers, beside the shorter side of a step and one vector of the longer.
template <class V>
consteval int widest_tile(int height) {
  int width = max_tile_columns;
  while (height * width + std::min(height, width) + 1 > V::Isa::registers) --width;
  return width / V::parts;
}

/// The sums of `height` vectors by `width` columns of C, in registers. A complex A is a real one of twice the rows, and
/// a complex B a real one of twice the columns, so only the write-back knows the difference.
///
/// The rows of a `ragged` tile need not fill its vectors. Its last vector then overlaps the one before it, and computes
/// some rows again; a lone vector has a mask. So no lane does arithmetic that the product does not ask for.
template <class V, int height, int width, bool ragged = false>
struct Tile {
  using Raw = typename V::Raw;
  static constexpr int real_width = width * V::parts;
  static constexpr bool masked = ragged && height == 1;

  typename V::Mask mask;
  Index last_row;  // at which the last vector starts
  Raw sums[real_width][height];

  [[gnu::always_inline]] void cover(Index rows) {
    if constexpr (masked) mask = V::first(rows);
    last_row = rows - V::lanes;
  }
  [[gnu::always_inline]] Index first_row(int v) const {
    return ragged && v > 0 && v == height - 1 ? last_row : v * V::lanes;
  }

  [[gnu::always_inline]] Raw load(const Byte* column, int v) const {
    return masked ? V::operand(column, mask) : V::load(column + first_row(v) * V::element);
  }
  [[gnu::always_inline]] Raw reused(const Byte* column, int v) const {
    return real_width > 1 ? V::held(load(column, v)) : load(column, v);
  }
  [[gnu::always_inline]] void store(Byte* column, int v, Raw value) const {
    if constexpr (masked) return V::store(column, value, mask);
    V::store(column + first_row(v) * V::element, value);
  }

  template <int columns, class Visit>
  [[gnu::always_inline]] static void for_each(const Visit& visit) {
#pragma GCC unroll 8
    for (int j = 0; j < columns; ++j) {
#pragma GCC unroll 8
      for (int v = 0; v < height; ++v) visit(j, v);
    }
  }

  [[gnu::always_inline]] void clear() {
    for_each<real_width>([&](int j, int v) { sums[j][v] = Raw{}; });
  }

  [[gnu::always_inline]] static Raw broadcast(const Byte* b, Index b_column, int j) {
    return V::broadcast(b + j / V::parts * b_column + j % V::parts * sizeof(typename V::Real));
  }

  /// One value of k. The shorter side waits in registers while the longer one streams past.
  [[gnu::always_inline]] void step(const Byte* a, const Byte* b, Index b_column) {
    if constexpr (height <= real_width) {
      Raw column[height];
      for_each<1>([&](int, int v) { column[v] = reused(a, v); });
      for_each<real_width>(
          [&](int j, int v) { sums[j][v] = V::fma(column[v], broadcast(b, b_column, j), sums[j][v]); });
    } else {
#pragma GCC unroll 8
      for (int v = 0; v < height; ++v) step(v, reused(a, v), b, b_column);
    }
  }

  [[gnu::always_inline]] void step(int v, Raw a, const Byte* b, Index b_column) {
#pragma GCC unroll 8
    for (int j = 0; j < real_width; ++j) sums[j][v] = V::fma(a, broadcast(b, b_column, j), sums[j][v]);
  }

  /// One run, from an A with contiguous rows.
  [[gnu::always_inline]] void accumulate(const TileCall& call, const Byte* a, const Byte* b) {
    Index depth = call.depth;
    const Index a_step = call.a_step;
    const Index b_step = call.b_step;
    const Index b_column = call.b_column;
    const auto steps = [&](const auto& prefetch) __attribute__((always_inline)) {
      do {
        prefetch();
        step(a, b, b_column);
        a += a_step;
        b += b_step;
      } while (--depth != 0);
    };
    constexpr int taller = height - V::Isa::tile_vectors;
    if constexpr ((taller == 0 || taller == 1) && real_width >= least_streaming_width) {
      if (const Index ahead = call.a_ahead; ahead != 0) {
        if (const Byte* stream = call.stream; stream != nullptr) {
          const Index stream_step = call.stream_step;
          return steps([&]() __attribute__((always_inline)) { __builtin_prefetch(stream += stream_step, 0, 2); });
        }
        if constexpr (taller == 0 && !ragged) {
          return steps([&]() __attribute__((always_inline)) {
#pragma GCC unroll 4
            for (Index at = 0; at < height * V::bytes; at += cache_line) __builtin_prefetch(a + ahead + at);
          });
        }
      }
    }
    steps([] {});
  }

  /// The same from packed operands. A fifth of a small tile's loop is bookkeeping, which shows on a core that issues
  /// four instructions a cycle, or that another thread shares. Constant strides let unrolling remove it.
  [[gnu::always_inline]] void accumulate_packed(const TileCall& call, const Byte* a, const Byte* b, const Byte* c,
                                                const Byte* next_b) {
    constexpr Index a_step = height * V::bytes;
    constexpr Index b_step = width * V::element;
    const auto step = [&]() __attribute__((always_inline)) {
      __builtin_prefetch(a + 8 * a_step);
      Raw column[height];
      for_each<1>([&](int, int v) { column[v] = reused(a, v); });
      for_each<real_width>(
          [&](int j, int v) { sums[j][v] = V::Isa::fma_in_place(column[v], broadcast(b, V::element, j), sums[j][v]); });
      a += a_step;
      b += b_step;
    };
    const Byte* end = a + call.depth * a_step;
    for (Index odd = call.depth & 3; odd > 0; --odd) step();
    const auto four_steps = [&]() __attribute__((always_inline)) {
      // A micro-panel of B that takes over a quarter of L1 does not all survive a tile's pass through A.
      if constexpr (b_step > 32) {
#pragma GCC unroll 4
        for (Index at = 0; at < 4 * b_step; at += cache_line) __builtin_prefetch(b + 8 * cache_line + at);
      }
      step(), step(), step(), step();
    };
    // Lines are fetched one at a time, since all at once they would hold up A.
    if (call.fetch != nullptr) {
      const Index* ahead = call.fetch->ahead;
      for (const Byte* stop = a + V::least(end - a, call.fetch->count * 4 * a_step); a != stop; ++ahead) {
        __builtin_prefetch(c + *ahead);
        __builtin_prefetch(c + *ahead + a_step - 1);
        four_steps();
      }
      for (const Byte* stop = a + V::least(end - a, call.b_fetch / cache_line * 4 * a_step); a != stop;
           next_b += cache_line) {
        __builtin_prefetch(next_b, 0, 2);
        four_steps();
      }
    }
    while (a != end) four_steps();
  }

  /// The same from an A that is contiguous along k.
  [[gnu::always_inline]] void accumulate_transposing(const TileCall& call, const Byte* a, const Byte* b) {
    Index depth = call.depth;
    constexpr int group = Transposed<V>::width;
    const Index a_row = call.a_row;
    const Index a_vector = first_row(1) * a_row - call.lag * V::element;
    const Index b_vector = -call.lag * call.b_step;
    const Index b_step = call.b_step;
    const Index b_column = call.b_column;
    const auto steps = [&](Index count, bool whole) __attribute__((always_inline)) {
#pragma GCC unroll 2
      for (int v = 0; v < height; ++v) {
        const Byte* rows = a + v * a_vector;
        const Transposed<V> block = whole && !masked ? Transposed<V>(rows, a_row)
                                                     : Transposed<V>(rows, a_row, masked ? call.rows : V::lanes, count);
        const Byte* row = b + v * b_vector;
#pragma GCC unroll 8
        for (int p = 0; p < group; ++p, row = V::opaque(row + b_step))
          if (p < count) step(v, block[p], row, b_column);
      }
      a += count * V::element;
      b += count * b_step;
    };
    constexpr Index line_depth = cache_line / V::element;
    const Index ahead = masked ? 0 : call.a_ahead;
    const auto whole_groups = [&](const auto& take) __attribute__((always_inline)) {
      for (; depth >= group; depth -= group) {
        if (ahead != 0 && depth % line_depth < group) {
          const Byte* row = a + ahead;
#pragma GCC unroll 32
          for (int i = 0; i < height * V::lanes;
               ++i, row = V::opaque(i == V::lanes ? a + ahead + a_vector : row + a_row))
            __builtin_prefetch(row);
        }
        take();
      }
    };
    // Two vectors that are in step share each broadcast.
    if (height == 2 && call.lag == 0) {
      whole_groups([&]() __attribute__((always_inline)) {
        const Transposed<V> blocks[2] = {{a, a_row}, {a + a_vector, a_row}};
#pragma GCC unroll 8
        for (int p = 0; p < group; ++p, b = V::opaque(b + b_step))
          for_each<real_width>(
              [&](int j, int v) { sums[j][v] = V::fma(blocks[v][p], broadcast(b, b_column, j), sums[j][v]); });
        a += group * V::element;
      });
    } else {
      whole_groups([&]() __attribute__((always_inline)) { steps(group, true); });
    }
    if (depth > 0) steps(depth, false);
  }

  [[gnu::always_inline]] Raw sum(const Combine<V>& combine, int j, int v, auto... negates) const {
    return combine(sums[j * V::parts][v], sums[j * V::parts + V::parts - 1][v], negates...);
  }

  [[gnu::always_inline]] void resume(const Byte* c, Index c_column) {
    for_each<real_width>([&](int j, int v) { sums[j][v] = load(c + j * (c_column / V::parts), v); });
  }

  [[gnu::always_inline]] void save(Byte* c, Index c_column) const {
    for_each<real_width>([&](int j, int v) { store(c + j * (c_column / V::parts), v, sums[j][v]); });
  }

  [[gnu::always_inline]] void write(Write write, const Factor<V>& alpha, const Combine<V>& combine, Byte* c,
                                    Index c_column) const {
    if (write == Write::sums) return save(c, c_column);
    Raw results[width][height];
    const auto join = [&](bool negates) __attribute__((always_inline)) {
      for_each<width>([&](int j, int v) { results[j][v] = sum(combine, j, v, negates); });
    };
    if (combine.negates_first()) {
      join(true);
    } else {
      join(false);
    }
    Byte* columns[width] = {c};
#pragma GCC unroll 8
    for (int j = 1; j < width; ++j) columns[j] = V::opaque(columns[j - 1] + c_column);
    // All loads come first: vectors may overlap, and a load that follows a masked store to its line has to wait.
    const auto fold = [&](bool turns, bool reads) __attribute__((always_inline)) {
      for_each<width>(
          [&](int j, int v) { results[j][v] = alpha.fold(results[j][v], reads ? load(columns[j], v) : Raw{}, turns); });
      for_each<width>([&](int j, int v) { store(columns[j], v, results[j][v]); });
    };
    if (alpha.turns()) [[unlikely]]
      return fold(true, write != Write::replace);
    if (write == Write::replace) return fold(false, false);
    fold(false, true);
  }

  [[gnu::always_inline]] void write(const Update& update, Byte* c, Index c_column) const {
    write(update.write, Factor<V>(update.alpha), Combine<V>(update.conjugate_a, update.conjugate_b), c, c_column);
  }

  [[gnu::always_inline]] static void prefetch(const Fetch& fetch, const Byte* c) {
#pragma GCC unroll 1
    for (int i = 0; i < fetch.count; ++i)
#pragma GCC unroll 8
      for (Index at = height * V::bytes - 1; at >= 0; at -= cache_line) __builtin_prefetch(c + fetch.ahead[i] + at);
  }

  [[gnu::always_inline]] void scale(const Scalar& beta, Byte* c, Index c_column) const {
    const Factor<V> factor(beta);
#pragma GCC unroll 1
    for (int j = 0; j < width; ++j, c += c_column) {
      Raw column[height];
      for_each<1>([&](int, int v) { column[v] = factor.scale(load(c, v)); });
      for_each<1>([&](int, int v) { store(c, v, column[v]); });
    }
  }
};

template <class V, int height, int width, bool ragged, bool transposing, bool packed = false>
[[gnu::flatten]] void multiply_tiles(const TileCall& call, const Byte* a, const Byte* b, Byte* c) {
  assert(call.count >= 1 && call.depth >= 1 && call.depth <= run_length);
  assert(call.rows > (height - 1) * V::lanes && call.rows <= height * V::lanes);
  assert(ragged || call.rows == height * V::lanes);
  assert(transposing ? call.a_step == V::element : call.a_row == V::element || call.rows == 1);
  assert(!packed || (call.a_step == height * V::bytes && call.b_step == width * V::element));
  Tile<V, height, width, ragged> tile;
  tile.cover(call.rows);
  const Factor<V> alpha(call.update.alpha);
  const Combine<V> combine(call.update.conjugate_a, call.update.conjugate_b);
  for (Index count = call.count;; a += call.a_next, b += call.b_next, c += call.c_next) {
    if (call.update.write == Write::scale) [[unlikely]]
      tile.scale(call.update.beta, c, call.c_column);
    const auto next_b = [&] { return b + call.depth * call.b_step + (call.count - count) * call.b_fetch; };
    if (!packed && call.fetch != nullptr) [[unlikely]] {
      tile.prefetch(*call.fetch, c);
      for (Index at = 0; at < call.b_fetch; at += cache_line) __builtin_prefetch(next_b() + at, 0, 2);
    }
    tile.clear();
    if constexpr (transposing) {
      tile.accumulate_transposing(call, a, b);
      // Making the mask again frees its registers for the loop, where the sums would otherwise spill.
      if constexpr (ragged && height == 1) tile.cover(call.rows);
    } else if constexpr (packed) {
      tile.accumulate_packed(call, a, b, c, next_b());
    } else {
      tile.accumulate(call, a, b);
    }
    tile.write(call.update.write, alpha, combine, c, call.c_column);
    if (--count == 0) break;
  }
}

}  // namespace tilemul::internal
