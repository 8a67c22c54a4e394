// What the matrix engines that live in vector registers share. Each instruction wants several rows of X in one vector,
// so each eight rows are interleaved when X is packed. A sliver then stays in L1 while all of them pass it.
//
// An engine gives the types `w` and `x`, the `Unit` of one row that an instruction takes, and
//   sum(w, x, lines, block): the sums of so many lines of a sliver, from +0, where x holds 8 units for each step.
#pragma once

#include "kernels/generic/narrow/lanes.hpp"

namespace tilemul::internal {

inline constexpr int engine_rows = 8;

/// With no more than half of its rows in use, an engine is no faster than the dot instructions.
inline constexpr int least_engine_rows = engine_rows / 2 + 1;

template <class L>
using EngineBlock = typename L::Word[engine_rows][L::per_line];

template <class L, class Engine>
class EngineTiles {
 public:
  static void arrange(Byte* x, Index rows, Index bytes) {
    alignas(line_bytes) Byte interleaved[engine_rows * stage_bytes];
    for (; rows > 0; rows -= engine_rows, x += engine_rows * x_row_bytes) {
      interleave(x, rows, bytes, interleaved);
      __builtin_memcpy(x, interleaved, engine_rows * bytes);
    }
  }

  static void multiply(const Piece& piece) {
    const Raw alpha = L::all(Engine::w == Type::float32 ? piece.alpha : 1);
    sweep(piece, piece.depth, [&](Word sum, Word old, const Place& /*place*/) {
      if constexpr (is_integer(Engine::w)) return old + sum;
      if constexpr (!is_integer(Engine::w)) return bits(L::fma(alpha, real(sum), real(old)));
    });
  }

  /// For an X that vector tiles read too, and that is therefore not arranged.
  static void multiply_plain(const Piece& piece) {
    alignas(line_bytes) Byte interleaved[engine_rows * stage_bytes];
    Piece part = piece;
    part.x = interleaved;
    for (Index row = 0; row < piece.rows; row += engine_rows, part.sums += engine_rows * piece.sums_row) {
      part.rows = L::least(piece.rows - row, engine_rows);
      interleave(piece.x + row * x_row_bytes, part.rows, piece.depth * x_bits / 8, interleaved);
      multiply(part);
    }
  }

  static void multiply_groups(const Piece& piece) {
    const Groups groups = piece.groups;
    sweep(piece, groups.size, [&](Word sum, Word old, const Place& place) {
      const auto at = [&](const Lines& lines) {
        return lines.data + place.sliver * lines.sliver + place.group * lines.group + place.vector * L::bytes;
      };
      const RowGroup& x = groups.of_x[place.row * stage_groups + place.group];
      sum += L::get(at(groups.zeros)) * L::words(x.negated_sum);
      return bits(L::fma(L::load(at(groups.scales)) * x.scale, L::to_float(sum), real(old)));
    });
  }

 private:
  using Raw = typename L::Raw;
  using Word = typename L::Word;
  static constexpr int units = L::bytes / sizeof(typename Engine::Unit);
  static constexpr Index x_bits = traits(Engine::x).bits, per_word = 32 / traits(Engine::w).bits;

  struct Place {
    Index row, sliver, group, vector;
  };

  [[gnu::always_inline]] static Raw real(Word word) { return L::template as<Raw>(word); }
  [[gnu::always_inline]] static Word bits(Raw raw) { return L::template as<Word>(raw); }

  template <int half>
  static constexpr int zipped(int i) {
    return half * units / 2 + i / 2 + i % 2 * units;
  }

  /// Rows past the last repeat it, so that they can raise no flag of their own.
  static void interleave(const Byte* x, Index rows, Index bytes, Byte* to) {
    using Units = typename L::template Of<typename Engine::Unit, units>::Vector;
    for (int first = 0; first < engine_rows; first += units)
      for (Index at = 0; at < bytes; at += L::bytes) {
        Units square[units];
#pragma GCC unroll 4
        for (int i = 0; i < units; ++i)
          square[i] = L::template get<Units>(x + L::least(first + i, rows - 1) * x_row_bytes + at);
#pragma GCC unroll 2
        for (int round = 1; round < units; round *= 2) {
          Units next[units];
#pragma GCC unroll 2
          for (int i = 0; i < units / 2; ++i) {
            next[2 * i] = L::template pick<zipped<0>, units>(square[i], square[i + units / 2]);
            next[2 * i + 1] = L::template pick<zipped<1>, units>(square[i], square[i + units / 2]);
          }
#pragma GCC unroll 4
          for (int i = 0; i < units; ++i) square[i] = next[i];
        }
#pragma GCC unroll 4
        for (int i = 0; i < units; ++i)
          L::put(to + at * engine_rows + (i * engine_rows + first) * sizeof(typename Engine::Unit), square[i]);
      }
  }

  /// After each `span` of k, every vector of sums becomes `fold(the span's sum, its old value, its place)`.
  template <class Fold>
  [[gnu::always_inline]] static void sweep(const Piece& given, Index span, const Fold& fold) {
    const Piece piece = given;
    EngineBlock<L> block;
    for (Index sliver = 0; sliver < piece.slivers; ++sliver)
      for (Index row = 0; row < piece.rows; row += engine_rows) {
        const Index rows = L::least(piece.rows - row, engine_rows);
        const Byte* x = piece.x + row * x_row_bytes;
        for (Index group = 0, done = 0; done < piece.depth; ++group, done += span) {
          Engine::sum(piece.w + sliver * piece.w_sliver + done / per_word * line_bytes,
                      x + done * x_bits / 8 * engine_rows, L::least(span, piece.depth - done) / per_word, block);
          const Word kept = L::words(piece.first && group == 0 ? 0 : ~0U);
          for (Index r = 0; r < rows; ++r) {
            Byte* sums = piece.sums + (row + r) * piece.sums_row + sliver * line_bytes;
#pragma GCC unroll 4
            for (int v = 0; v < L::per_line; ++v, sums += L::bytes)
              L::put(sums, fold(block[r][v], L::get(sums) & kept, Place{row + r, sliver, group, v}));
          }
        }
      }
  }
};

template <class Isa, class Engine>
constexpr WordKernel make_engine_kernel() {
  using Tiles = EngineTiles<Lanes<Isa>, Engine>;
  WordKernel kernel{Isa::name, Engine::w, Engine::x, Tiles::multiply};
  kernel.row_unit = engine_rows;
  kernel.arrange = Tiles::arrange;
  if constexpr (Engine::x == Type::int8) kernel.multiply_groups = Tiles::multiply_groups;
  if constexpr (is_integer(Engine::x)) kernel.least_rows = least_engine_rows;
  return kernel;
}

}  // namespace tilemul::internal
