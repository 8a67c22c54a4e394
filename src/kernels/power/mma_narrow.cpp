// POWER10's Matrix-Multiply Assist, on words. Each instruction takes a word of 4 rows of X and of 4 outputs, and adds
// their 16 dot products to an accumulator. All eight make 8 rows by one sliver.
#include "kernels/generic/narrow/engine.hpp"
#include "kernels/generic/narrow/table.hpp"
#include "kernels/generic/word_masks.hpp"
#include "kernels/power/engine.hpp"
#include "kernels/power/vector.hpp"

namespace tilemul::internal {
namespace {

using Bits = __vector unsigned char;

struct MmaNarrow : VsxVectors, WordMasks<MmaNarrow> {
  static constexpr const char* name = "mma";

  template <class Halves>
  [[gnu::always_inline]] static auto from_float16(Halves halves) {
    __vector float floats;
    asm("xvcvhpsp %x0, %x1" : "=wa"(floats) : "wa"(Lanes<MmaNarrow>::zero_extended(halves)));
    return floats;
  }
};
using L = Lanes<MmaNarrow>;

template <Type w_type, Type x_type = w_type>
class Ger {
 public:
  using Unit = std::uint32_t;
  static constexpr Type w = w_type, x = x_type;
  static constexpr int parts = traits(x).bits / traits(w).bits;  // words of X that meet one of W
  static constexpr Index b_step = parts * engine_rows * sizeof(Unit);

  [[gnu::flatten, gnu::noinline]] static void sum(const Byte* line, const Byte* units, Index lines,
                                                  EngineBlock<L>& block) {
    Ger engine;
    repeat<8>([&](auto i) { __builtin_mma_xxsetaccz(&engine.sums_[i]); });
    add_steps_pipelined<2, 6>(engine, line, units, lines);
    repeat<8>([&](auto i) {
      L::Word four[4];
      __builtin_mma_disassemble_acc(four, &engine.sums_[i]);
      repeat<4>([&](auto r) { block[i % 2 * 4 + r][i / 2] = four[r]; });
    });
  }

  /// One line of W, unpacked as it is loaded, and the words of X that meet it.
  struct Step {
    Bits outputs[parts][4], rows[2 * parts];
  };

  [[gnu::always_inline]] static void load(Step& step, auto v, const Byte* line, const Byte* units) {
    const auto words = L::get<Bits>(line + v * L::bytes);
    if constexpr (v < 2 * parts) step.rows[v] = L::get<Bits>(units + v * L::bytes);
    repeat<parts>([&](auto part) { step.outputs[part][v] = operand(words, part); });
  }

  [[gnu::always_inline]] void add(const Step& step, auto quarter) {
    repeat<2 * parts>([&](auto turn) {
      constexpr int part = (quarter * 2 * parts + turn) / 8, i = (quarter * 2 * parts + turn) % 8;
      ger(&sums_[i], step.rows[2 * part + i % 2], step.outputs[part][i / 2]);
    });
  }

 private:
  [[gnu::always_inline]] static Bits operand(Bits word, int part) {
    if constexpr (x == Type::int4) return word ^ 0x88;  // xvi4ger8 has no unsigned form
    if constexpr (parts == 2) return part == 0 ? word & 15 : word >> 4;
    return word;
  }

  [[gnu::always_inline]] static void ger(__vector_quad* sums, Bits rows, Bits outputs) {
    if constexpr (x == Type::float32) __builtin_mma_xvf32gerpp(sums, rows, outputs);
    if constexpr (x == Type::float16) __builtin_mma_xvf16ger2pp(sums, rows, outputs);
    if constexpr (x == Type::bfloat16) __builtin_mma_xvbf16ger2pp(sums, rows, outputs);
    if constexpr (x == Type::int16) __builtin_mma_xvi16ger2pp(sums, rows, outputs);
    if constexpr (x == Type::int8) __builtin_mma_xvi8ger4pp(sums, rows, outputs);  // the second is the unsigned one
    if constexpr (x == Type::int4) __builtin_mma_xvi4ger8pp(sums, rows, outputs);
  }

  __vector_quad sums_[8];  // 2 v + g holds vector v of the outputs, for rows 4 g to 4 g + 3
};

/// xvf32gerpp has the bits of the vector tiles, so each takes the pieces on which it is faster.
void multiply_floats(const Piece& piece) {
  if (piece.rows < engine_rows / 2) return sweep<L, FloatTiles<L, Type::float32>>(piece);
  EngineTiles<L, Ger<Type::float32>>::multiply_plain(piece);
}

constexpr NarrowKernels vectors_with_engine() {
  NarrowKernels kernels = make_narrow_kernels<MmaNarrow>();
  kernels.multiply[static_cast<int>(Type::float32)] = multiply_floats;
  return kernels;
}

template <Type w, Type x = w>
constexpr WordKernel ger_kernel() {
  WordKernel kernel = make_engine_kernel<MmaNarrow, Ger<w, x>>();
  if (x == Type::int4) kernel.w_centre = 8;
  return kernel;
}

}  // namespace

extern constinit const NarrowSet mma_narrow = {
    vectors_with_engine(),
    {ger_kernel<Type::float16>(), ger_kernel<Type::bfloat16>(), ger_kernel<Type::int16>(),
     ger_kernel<Type::uint8, Type::int8>(), ger_kernel<Type::uint4, Type::int4>(),
     ger_kernel<Type::uint4, Type::int8>()}};

}  // namespace tilemul::internal
