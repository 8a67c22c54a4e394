// The second fixed order, for the BLAS gemv on rows that are contiguous along k: 64 bytes of partial sums for each row,
// however many registers that takes, then a halving tree.
#pragma once

#include "cpu/kernels/fold.hpp"

namespace tilemul::internal {

template <class V>
class Dots {
 public:
  static void multiply(const Update& update, Index rows, Index depth, const Byte* a, Index a_row, const Byte* x,
                       Byte* y) {
    Index i = 0;
    for (; i + most_rows <= rows; i += most_rows)
      group<most_rows>(update, depth, a + i * a_row, a_row, x, y + i * V::element);
    last_groups<most_rows / 2>(update, rows - i, depth, a + i * a_row, a_row, x, y + i * V::element);
  }

 private:
  using Raw = typename V::Raw;
  static constexpr int vectors = dot_group_bytes / V::bytes;
  // Eight chains hide the fma's latency, and leave registers free on any instruction set.
  static constexpr int chain_rows = vectors * V::parts < 8 ? 8 / (vectors * V::parts) : 1;
  static constexpr int most_rows = V::lanes < chain_rows ? V::lanes : chain_rows;

  template <int count>
  [[gnu::always_inline]] static void last_groups(const Update& update, Index rows, Index depth, const Byte* a,
                                                 Index a_row, const Byte* x, Byte* y) {
    if constexpr (count > 0) {
      const Index done = rows & count;
      if (done != 0) group<count>(update, depth, a, a_row, x, y);
      last_groups<count / 2>(update, rows, depth, a + done * a_row, a_row, x, y + done * V::element);
    }
  }

  template <int part>
  static constexpr int duplicate(int i) {
    return i / 2 * 2 + part;
  }

  /// The even or odd pieces of `size` elements.
  template <int size, int odd>
  static constexpr int alternate(int i) {
    constexpr int piece = size * V::parts;
    return (i / piece * 2 + odd) * piece + i % piece;
  }

  /// Halves the partial sums of `count` registers at once, until lane r of the first holds the whole sum of row r.
  template <int count, int half>
  [[gnu::always_inline]] static Raw reduce(Raw* sums) {
    if constexpr (half > 0) {
#pragma GCC unroll 4
      for (int i = 0; i < count; i += 2) {
        const Raw a = sums[i];
        const Raw b = sums[count > 1 ? i + 1 : i];
        sums[i / 2] = V::template shuffle<alternate<half, 0>>(a, b) + V::template shuffle<alternate<half, 1>>(a, b);
      }
      return reduce<(count + 1) / 2, half / 2>(sums);
    }
    return sums[0];
  }

  template <int count>
  [[gnu::flatten, gnu::always_inline]] static void group(const Update& update, Index depth, const Byte* a, Index a_row,
                                                         const Byte* x, Byte* y) {
    Raw sums[vectors][V::parts][count] = {};
    const auto step = [&](int v, Index offset, const auto& load) {
      const Raw factors = load(x + offset);
#pragma GCC unroll 8
      for (int r = 0; r < count; ++r) {
        const Raw row = load(a + r * a_row + offset);
        if constexpr (V::parts == 1) {
          sums[v][0][r] = V::fma(row, factors, sums[v][0][r]);
        } else {
          sums[v][0][r] = V::fma(row, V::template shuffle<duplicate<0>>(factors, factors), sums[v][0][r]);
          sums[v][1][r] = V::fma(row, V::template shuffle<duplicate<1>>(factors, factors), sums[v][1][r]);
        }
      }
    };
    const Index bytes = depth * V::element;
    Index done = 0;
    for (; done + dot_group_bytes <= bytes; done += dot_group_bytes)
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) step(v, done + v * V::bytes, [](const Byte* from) { return V::load(from); });
    if (done < bytes) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const Index start = V::least(done + v * V::bytes, bytes);
        const auto mask = V::first(V::least(bytes - start, V::bytes) / V::element);
        step(v, start, [&](const Byte* from) { return V::load(from, mask); });
      }
    }

    Raw totals[V::parts];
#pragma GCC unroll 2
    for (int part = 0; part < V::parts; ++part) {
#pragma GCC unroll 8
      for (int r = 0; r < count; ++r) {
        if constexpr (vectors == 4) sums[0][part][r] += sums[2][part][r], sums[1][part][r] += sums[3][part][r];
        if constexpr (vectors >= 2) sums[0][part][r] += sums[1][part][r];
      }
      totals[part] = reduce<count, V::lanes / 2>(sums[0][part]);
    }
    const auto mask = V::first(count);
    const Raw sum = Combine<V>(update.conjugate_a, update.conjugate_b)(totals[0], totals[V::parts - 1]);
    V::store(y, Factor<V>(update.alpha).fold(sum, start_of_c<V>(update, y, mask)), mask);
  }
};

}  // namespace tilemul::internal
