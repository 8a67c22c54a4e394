// Tiles for a few rows of X by a W that lies as models keep it: each output's row contiguous. With a float32 X they
// have gemm's arithmetic, and with a bfloat16 one that of the dot tiles, in which a run is a whole stage.
//
// Each lane takes one row of W, through a transposition in registers. The time goes into reading W, and neighbouring
// rows would be many short streams. So each lane has its own share of the outputs, and reads it from end to end.
#pragma once

#include "kernels/generic/narrow/float_tile.hpp"
#include "kernels/generic/transpose.hpp"

namespace tilemul::internal {

template <class L, Type type, Type x_type = Type::float32>
class UnpackedTiles {
  using Raw = typename L::Raw;
  using Words = Transposed<typename L::Base>;
  using Decoder = Codec<L, type, true>;
  static constexpr int per_word = Decoder::per_word, most_rows = L::Isa::registers >= 16 ? 8 : 1;
  static constexpr int parts = traits(x_type).bits / traits(type).bits;  // words of X that meet one of W

 public:
  static void multiply(const UnpackedPiece& piece) { multiply(piece, std::make_integer_sequence<int, most_rows>{}); }

 private:
  static constexpr Index run_bytes = stage_bytes / parts;

  /// Of the next run: the first lane's weights, the bytes to the next lane's, X, and how far ahead to fetch.
  struct Place {
    const Byte* w;
    Index apart;
    const Byte* x;
    Index ahead;
  };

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
    const auto for_each_sum = [&](const auto& visit) __attribute__((always_inline)) {
      for (int r = 0; r < rows; ++r)
        for (int i = outputs.skipped; i < L::lanes; ++i)
          visit(r, i, piece.sums + (row + r) * piece.sums_row + (outputs.first + i * outputs.apart) * L::element);
    };
    alignas(line_bytes) float totals[rows][L::lanes];
    for (auto& total : totals) L::store(reinterpret_cast<Byte*>(total), Raw{});
    if (!piece.first) for_each_sum([&](int r, int i, const Byte* sum) { totals[r][i] = L::read(sum); });

    // One row of 16-bit weights would wait for its one chain of multiply-adds, so it takes two runs at a time.
    constexpr int most_runs = rows == 1 ? per_word : 1;
    Place place{piece.w + outputs.first * piece.w_row, outputs.apart * piece.w_row, piece.x + row * x_row_bytes,
                most_runs > 1 ? most_runs * run_bytes : 4 * line_bytes};
    Index left = piece.depth / per_word * 4;
    if constexpr (most_runs > 1)
      for (; left >= most_runs * run_bytes; left -= most_runs * run_bytes)
        add_runs<rows, most_runs>(piece, place, run_bytes, totals);
    for (; left > 0; left -= run_bytes) add_runs<rows, 1>(piece, place, L::least(left, run_bytes), totals);
    for_each_sum([&](int r, int i, Byte* sum) { __builtin_memcpy(sum, &totals[r][i], sizeof(float)); });
  }

  /// Adds one part of each lane's word, times the word of each row of X that meets it.
  template <int rows>
  [[gnu::always_inline]] static void add_part(Raw (&sums)[rows], Raw word, int part, const Byte* x) {
    using Word = typename L::Word;
    const Raw weights = x_type == Type::float32 ? Decoder{}(reinterpret_cast<const Byte*>(&word), part) : word;
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r, x += x_row_bytes) {
      if constexpr (x_type == Type::float32) sums[r] = L::add_product(sums[r], weights, L::broadcast(x));
      if constexpr (x_type == Type::bfloat16)
        sums[r] = L::template as<Raw>(
            L::Isa::dot_bfloat16(L::template as<Word>(sums[r]), L::template as<Word>(weights), L::words_at(x)));
    }
  }

  /// Adds `bytes` of each lane's row in each of some runs to the totals, and moves the place past them.
  template <int rows, int runs>
  [[gnu::always_inline]] static void add_runs(const UnpackedPiece& piece, Place& place, Index bytes,
                                              float (&totals)[rows][L::lanes]) {
    constexpr Index step = Words::width * L::element, fetches = L::lanes * step / line_bytes;
    Raw sums[runs][rows]{};
    const Byte* x = place.x;
    for (const Byte* w = place.w; w < place.w + bytes; w += step, x += step * parts) {
      // The steps within a line fetch for the lanes in turn.
      const auto turn = static_cast<Index>(reinterpret_cast<std::uintptr_t>(w) % line_bytes / step);
      const Byte* next = w + place.ahead + turn * fetches * place.apart;
#pragma GCC unroll 2
      for (int run = 0; run < runs; ++run) {
#pragma GCC unroll 8
        for (int i = 0; i < fetches; ++i) __builtin_prefetch(next + run * run_bytes + i * place.apart);
        const Words words(w + run * run_bytes, place.apart);
#pragma GCC unroll 16
        for (int p = 0; p < Words::width * parts; ++p)
          add_part(sums[run], words[p / parts], p % parts, x + run * piece.x_stage + p * L::element);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < runs * rows; ++i) {
      auto* total = reinterpret_cast<Byte*>(totals[i % rows]);
      L::store(total, L::fma(L::all(piece.alpha), Decoder::in_order(sums[i / rows][i % rows]), L::load(total)));
    }
    place.w += runs * bytes;
    place.x += runs * piece.x_stage;
  }
};

}  // namespace tilemul::internal
