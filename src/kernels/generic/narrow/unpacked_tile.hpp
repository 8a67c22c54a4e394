// Tiles in gemm's arithmetic, for a few rows of X by a W that lies as models keep it: each output's row contiguous.
//
// Each lane takes one row of W, through a transposition in registers. The time goes into reading W, and neighbouring
// rows would be many short streams. So each lane has its own share of the outputs, and reads it from end to end.
#pragma once

#include "kernels/generic/narrow/float_tile.hpp"
#include "kernels/generic/transpose.hpp"

namespace tilemul::internal {

template <class L, Type type>
class UnpackedTiles {
  using Raw = typename L::Raw;
  using Words = Transposed<typename L::Base>;
  using Decoder = Codec<L, type, true>;
  static constexpr int per_word = Decoder::per_word, most_rows = L::Isa::registers >= 16 ? 8 : 1;

 public:
  static void multiply(const UnpackedPiece& piece) { multiply(piece, std::make_integer_sequence<int, most_rows>{}); }

 private:
  /// Lane i has the output `first + i * apart`. The lanes before `skipped` are computed, but not kept.
  struct Outputs {
    Index first, apart;
    int skipped;
  };

  template <int... less_one>
  static void multiply(const UnpackedPiece& piece, std::integer_sequence<int, less_one...> /*rows*/) {
    static constexpr void (*tiles[])(const UnpackedPiece&, const Outputs&, Index) = {run<less_one + 1>...};
    const Index count = (piece.rows + most_rows - 1) / most_rows;
    const Index rows = piece.rows / count, taller = piece.rows % count;
    const auto run_all = [&](const Outputs& outputs) {
      for (Index tile = 0, row = 0; tile < count; ++tile) {
        const Index height = rows + (tile < taller ? 1 : 0);
        tiles[height - 1](piece, outputs, row);
        row += height;
      }
    };
    const Index share = piece.outputs / L::lanes;
    for (Index first = 0; first < share; ++first) run_all({first, share, 0});
    if (const auto rest = static_cast<int>(piece.outputs % L::lanes); rest != 0)
      run_all({piece.outputs - L::lanes, 1, L::lanes - rest});
  }

  template <int rows>
  [[gnu::flatten]] static void run(const UnpackedPiece& piece, const Outputs& outputs, Index row) {
    constexpr Index ahead = 4 * line_bytes, step = Words::width * L::element, run_bytes = run_length / per_word * 4;
    const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
      for (int r = 0; r < rows; ++r)
        for (int i = outputs.skipped; i < L::lanes; ++i)
          visit(r, i, piece.sums + (row + r) * piece.sums_row + (outputs.first + i * outputs.apart) * L::element);
    };
    alignas(line_bytes) float totals[rows][L::lanes];
    for (auto& total : totals) L::store(reinterpret_cast<Byte*>(total), Raw{});
    if (!piece.first) for_each_sum([&](int r, int i, const Byte* sum) { totals[r][i] = L::read(sum); });

    const Index apart = outputs.apart * piece.w_row;
    const Byte* w = piece.w + outputs.first * piece.w_row;
    const Byte* stage = piece.x + row * x_row_bytes;
    for (Index left = piece.depth / per_word * 4; left > 0; left -= run_bytes, stage += piece.x_stage) {
      Raw sums[rows]{};
      const Byte* x = stage;
      for (const Byte* end = w + L::least(left, run_bytes); w < end; w += step) {
        // The steps within a line fetch for the lanes in turn.
        constexpr int fetches = L::lanes * step / line_bytes;
        const Byte* next = w + ahead + reinterpret_cast<std::uintptr_t>(w) % line_bytes / step * fetches * apart;
#pragma GCC unroll 8
        for (int i = 0; i < fetches; ++i) __builtin_prefetch(next + i * apart);
        const Words words(w, apart);
#pragma GCC unroll 16
        for (int p = 0; p < Words::width * per_word; ++p, x += sizeof(float)) {
          const Raw word = words[p / per_word];
          const Raw weights = Decoder{}(reinterpret_cast<const Byte*>(&word), p % per_word);
#pragma GCC unroll 8
          for (int r = 0; r < rows; ++r) sums[r] = L::add_product(sums[r], weights, L::broadcast(x + r * x_row_bytes));
        }
      }
#pragma GCC unroll 8
      for (int r = 0; r < rows; ++r) {
        auto* total = reinterpret_cast<Byte*>(totals[r]);
        L::store(total, L::fma(L::all(piece.alpha), Decoder::in_order(sums[r]), L::load(total)));
      }
    }
    for_each_sum([&](int r, int i, Byte* sum) { __builtin_memcpy(sum, &totals[r][i], sizeof(float)); });
  }
};

}  // namespace tilemul::internal
