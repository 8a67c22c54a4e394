// Tiles over an instruction set's dot products: exact sums of integers, or sums of bfloat16 with its own rounding.
#pragma once

#include "kernels/generic/narrow/sweep.hpp"
#include "kernels/generic/narrow/terms.hpp"
#include "kernels/generic/narrow/unpacked_tile.hpp"

namespace tilemul::internal {

template <class Isa>
constexpr int w_centre_of() {
  if constexpr (requires { Isa::w_centre; }) return Isa::w_centre;
  return 0;
}

template <class Isa>
concept takes_seven_bits = Isa::seven_bits;

template <class L, Type w_type, Type x_type, bool scaled>
struct DotTiles {
  using Isa = typename L::Isa;
  using Word = typename L::Word;
  static constexpr int bits = traits(w_type).bits, per_word = 32 / bits;
  static constexpr int parts = traits(x_type).bits / bits;  // words of X that meet one of W

  /// 16 products of 4 bits by 8 fit an int16, so a word's two halves can take 32 values of k before they are added.
  static constexpr bool short_sums = x_type == Type::int8 && !requires(Word word) { Isa::dot8(word, word, word); };
  static_assert(!short_sums || w_type == Type::uint4);
  /// With AVX-512, GCC spills a tall tile that also unpacks or scales.
  static constexpr bool crowded = (short_sums && Isa::registers < 32) || (L::per_line == 1 && (scaled || parts == 2));
  static constexpr int most_rows = crowded ? 4 : takes_seven_bits<Isa> ? 5 : most_tile_rows;
  static constexpr int row_vectors = bits >= 8 ? 8 : 4;  // 4 bits wait for arithmetic, and not for memory

  [[gnu::always_inline]] static Word part_of(Word word, int part) {
    if constexpr (parts == 1) return word;
    if constexpr (parts == 2 && bits == 4) return word >> 4 * part & 0x0f0f0f0f;
    if constexpr (parts == 2 && bits == 8)
      return part == 0 ? word & 0x00ff00ff : L::template as<Word>(L::template as<typename L::Shorts>(word) >> 8);
  }

  [[gnu::always_inline]] static Word dot(Word sums, Word w, Word x) {
    if constexpr (x_type == Type::bfloat16) return Isa::dot_bfloat16(sums, w, x);
    if constexpr (x_type == Type::int16) return Isa::dot16(sums, w, x);
    if constexpr (short_sums) return Isa::dot8_short(sums, w, x);
    if constexpr (x_type == Type::int8 && !short_sums) return Isa::dot8(sums, w, x);
  }

  [[gnu::always_inline]] static void add_to(Byte* to, Word sums) {
    if constexpr (is_integer(w_type)) L::put(to, L::get(to) + sums);
    if constexpr (!is_integer(w_type)) L::store(to, L::load(to) + L::template as<typename L::Raw>(sums));
  }

  template <int rows, int vectors>
  [[gnu::always_inline]] static void fold(const TilePlace<L, DotTiles, rows>& place, Index group,
                                          Word (&sums)[rows][vectors]) {
    const Groups& groups = place.piece.groups;
    const RowGroup* of_x = groups.of_x + place.spot.row * stage_groups + group;
    typename L::Raw scales[vectors];
    Word zeros[vectors];
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      scales[v] = L::load(place.at(groups.scales, group, v));
      zeros[v] = L::get(place.at(groups.zeros, group, v));
      if constexpr (w_centre_of<Isa>() != 0) zeros[v] = (zeros[v] - w_centre_of<Isa>()) & 0xffff;
    }
    place.for_each_sum([&](int r, int v, Byte* to) {
      const RowGroup& x = of_x[r * stage_groups];
      // A zero point and the sum of a group both fit an int16.
      const Word sum = Isa::dot16(sums[r][v], zeros[v], L::words(x.negated_sum));
      L::store(to, L::fma(scales[v] * x.scale, L::to_float(sum), L::load(to)));
    });
  }

  template <int rows>
  [[gnu::flatten]] static void run(const Piece& piece, Spot& spot, Index count) {
    using Place = TilePlace<L, DotTiles, rows>;
    constexpr int vectors = Place::vectors;
    Place place(piece, spot);
    const Index span = short_sums ? least_group : scaled ? piece.groups.size : piece.depth;
    alignas(line_bytes) Byte carried[rows * vectors * L::bytes];  // between the spans of one group
    for (; count > 0; --count, place.spot.row += rows) {
      if (piece.first) {
        place.for_each_sum([](int, int, Byte* to) { L::put(to, Word{}); });
      } else {
        place.prefetch_sums();
      }
      const Byte* w = place.w();
      const Byte* x = place.x();
      for (Index group = 0, done = 0; done < piece.depth;) {
        Word sums[rows][vectors];
        const auto line = [&]() __attribute__((always_inline)) {
          place.prefetch();
#pragma GCC unroll 2
          for (int part = 0; part < parts; ++part, x += sizeof(std::uint32_t)) {
            Word weights[vectors];
            Place::for_each([&](int r, int v) {
              if (r == 0) weights[v] = part_of(L::get(place.at(w, v)), part);
              sums[r][v] = dot(sums[r][v], weights[v], L::words_at(x + r * x_row_bytes));
            });
            // Loading a word again is cheaper than the register to hold it.
            if constexpr (rows > 4 || vectors > 4) w = L::opaque(w);
          }
          w += line_bytes;
        };
        Place::for_each([&](int r, int v) { sums[r][v] = Word{}; });
        if constexpr (short_sums) {
#pragma GCC unroll 4
          for (int i = 0; i < least_group / per_word; ++i) line();
          Place::for_each([&](int r, int v) { sums[r][v] = Isa::dot16(Word{}, sums[r][v], L::words(0x10001)); });
        } else {
          const Byte* end = w + L::least(span, piece.depth - done) / per_word * line_bytes;
          do line();
          while (w < end);
        }
        done += span;
        if constexpr (!scaled) {
          place.for_each_sum([&](int r, int v, Byte* to) { add_to(to, sums[r][v]); });
          continue;
        }
        if (short_sums && piece.groups.size > span) {
          Byte* held = as_bytes(L::opaque(carried));
          const auto at = [&](int r, int v) { return held + (r * vectors + v) * L::bytes; };
          if (done - span > group * piece.groups.size)
            Place::for_each([&](int r, int v) { sums[r][v] += L::get(at(r, v)); });
          if (done < L::least((group + 1) * piece.groups.size, piece.depth)) {
            Place::for_each([&](int r, int v) { L::put(at(r, v), sums[r][v]); });
            continue;
          }
        }
        if constexpr (scaled) fold(place, group++, sums);
      }
    }
    spot = place.spot;
  }
};

template <class Isa, Type w, Type x>
constexpr WordKernel make_dot_kernel() {
  using L = Lanes<Isa>;
  WordKernel kernel{Isa::name, w, x, sweep<L, DotTiles<L, w, x, false>>};
  if constexpr (traits(w).bits <= 8) kernel.multiply_groups = sweep<L, DotTiles<L, w, x, true>>;
  if constexpr (!is_integer(w)) {
    kernel.multiply_unpacked = UnpackedTiles<L, w, x>::multiply;
    kernel.add_terms = add_terms<L, x>;
  }
  kernel.w_centre = w_centre_of<Isa>();
  kernel.seven_bits = takes_seven_bits<Isa>;
  return kernel;
}

}  // namespace tilemul::internal
