#include "kernels/self_check.hpp"

#include <cstring>

#include "runtime/float_environment.hpp"

namespace tilemul::internal {

extern const NarrowSet portable_narrow;

namespace {

constinit const NarrowKernels& portable = portable_narrow.base;

// Every height of a vector tile, and an engine's whole tiles with an edge in both directions.
constexpr Index heights[] = {1, 2, 3, 4, 5, 6, 8, 19}, rows = 19, padded_rows = 32, slivers = 3;
constexpr Index row_values = x_row_bytes / 4, outputs = slivers * sliver_outputs, most_lines = 64;

struct alignas(line_bytes) CheckedMemory {
  std::uint32_t w[slivers][most_lines][sliver_outputs], x[padded_rows][row_values];
  std::uint32_t values[rows][128], scales[slivers][4][sliver_outputs], zeros[slivers][4][sliver_outputs];
  std::uint32_t sums[2][padded_rows][outputs];  // the portable kernel's, and the other's
  RowGroup groups[rows][stage_groups];
};
constinit CheckedMemory memory{};

constexpr WordBits any_float = {0x87ff87ff, 0x38003800};  // finite as a float32, and as two of either 16-bit type

Piece piece_of(Index depth, Index zero_bits) {
  randomise(memory.scales, {any_float.free & ~0xffU, any_float.set});  // times a zero point, they are exact
  randomise(memory.zeros, {(1U << zero_bits) - 1});
  const auto lines = [](const auto& array) { return Lines{as_bytes(array), sizeof(array[0]), line_bytes}; };
  Piece piece{};
  piece.w = piece.ahead = as_bytes(memory.w);
  piece.w_sliver = sizeof(memory.w[0]);
  piece.slivers = slivers;
  piece.x = as_bytes(memory.x);
  piece.rows = rows;
  piece.depth = depth;
  piece.sums_row = sizeof(memory.sums[0][0]);
  piece.alpha = 1;
  piece.groups = {least_group, lines(memory.scales), lines(memory.zeros), memory.groups[0]};
  return piece;
}

/// Twice, so that the second call continues the sums of the first.
void multiply(const auto& function, Piece piece, Index height, int side) {
  piece.rows = height;
  piece.sums = as_bytes(memory.sums[side]);
  for (const bool first : {true, false}) {
    piece.first = first;
    function(piece);
  }
}

/// Compares with the portable sums, which are in place.
bool multiplies_alike(const auto& function, const Piece& piece, Index most_rows = rows) {
  return std::ranges::all_of(heights, [&](Index height) {
    if (height > most_rows) return true;
    randomise(memory.sums[1], any_float);
    multiply(function, piece, height, 1);
    return std::memcmp(memory.sums[0], memory.sums[1], height * piece.sums_row) == 0;
  });
}

void arrange_x(const WordKernel& kernel, Index depth) {
  if (kernel.arrange != nullptr) kernel.arrange(as_bytes(memory.x), rows, depth * traits(kernel.x).bits / 8);
}

/// Stores the values as X, less half of their range, in the form that a kernel reads.
void encode_x(const WordKernel& kernel, int value_bits, Index depth) {
  const int bits = traits(kernel.x).bits;
  const std::int32_t offset = -(1 << (value_bits - 1));
  for (Index i = 0; i < rows; ++i) {
    portable.encode_row(bits, bits > traits(kernel.w).bits, as_bytes(memory.values[i]), depth, offset,
                        as_bytes(memory.x[i]));
    std::ranges::fill(memory.groups[i], RowGroup{0.75F, 0});
    for (Index p = 0; p < depth; ++p)
      memory.groups[i][p / least_group].negated_sum -= static_cast<std::int32_t>(memory.values[i][p]) + offset;
  }
  arrange_x(kernel, depth);
}

bool matches_on_integers(const WordKernel& kernel) {
  constexpr Index depth = 128;
  const WordKernel& reference = *std::ranges::find(portable_narrow.words, kernel.w, &WordKernel::w);
  const int bits = std::min(traits(kernel.x).bits, traits(reference.x).bits);
  const Piece piece = piece_of(depth, traits(kernel.w).bits);
  randomise(memory.w, kernel.seven_bits ? WordBits{0x3f3f3f3f, 0x40804080} : WordBits{~0U});
  randomise(memory.values, {(1U << bits) - 1});
  for (const auto function : {&WordKernel::multiply, &WordKernel::multiply_groups}) {
    if (kernel.*function == nullptr) continue;
    encode_x(reference, bits, depth);
    multiply(reference.*function, piece, rows, 0);
    if (function == &WordKernel::multiply)
      for (Index i = 0; i < rows; ++i)
        for (const RowGroup& group : memory.groups[i])
          for (std::uint32_t& sum : memory.sums[0][i]) sum += 2 * kernel.w_centre * group.negated_sum;
    encode_x(kernel, bits, depth);
    if (!multiplies_alike(kernel.*function, piece)) return false;
  }
  return true;
}

/// Takes a piece's 16-bit weights as one row for each output.
auto on_rows(UnpackedFunction function) {
  return [=](const Piece& piece) {
    function({piece.w, 2 * piece.depth, outputs, piece.depth, piece.x, 0, piece.rows, piece.sums, piece.sums_row,
              piece.first, 1});
  };
}

/// The values have so few bits that no sum is rounded, in whatever order.
bool matches_on_floats(const WordKernel& kernel) {
  constexpr Index depth = 64;
  const WordBits bits = kernel.w == Type::float16 ? WordBits{0x87008700, 0x38003800} : WordBits{0x80f080f0, 0x3f003f00};
  const Piece piece = piece_of(depth, 0);
  const int type = static_cast<int>(kernel.w);
  randomise(memory.w, bits);
  randomise(memory.values, bits);
  const Byte* values = as_bytes(memory.values);
  Byte* x = as_bytes(memory.x);
  const auto widen_x = [&] { portable.widen[type]({values, sizeof(memory.values[0]), x, x_row_bytes, rows, depth}); };
  const auto alike = [&](const auto& reference, const auto& function) {
    widen_x();
    multiply(reference, piece, rows, 0);
    for (Index i = 0; i < rows; ++i) std::memcpy(memory.x[i], memory.values[i], sizeof(memory.values[i]));
    arrange_x(kernel, depth);
    return multiplies_alike(function, piece);
  };
  if (!alike(portable.multiply[type], kernel.multiply)) return false;
  if (kernel.multiply_unpacked == nullptr) return true;
  if (!alike(on_rows(portable.multiply_unpacked[type]), on_rows(kernel.multiply_unpacked))) return false;

  widen_x();  // which serves as W too
  std::memset(memory.sums, 0, sizeof(memory.sums));
  portable.add_float_terms({x, x, x_row_bytes, 16, as_bytes(memory.sums[0]), depth, 0, 0, x, 0, 0});
  kernel.add_terms({values, x, x_row_bytes, 16, as_bytes(memory.sums[1]), depth, 0, 0, x, 0, 0});
  return std::memcmp(memory.sums[0], memory.sums[1], sizeof(memory.sums[0])) == 0;
}

}  // namespace

bool matches_portable(const WordKernel& kernel) {
  const BorrowedEnvironment environment(FE_DFL_ENV);
  if (kernel.enter != nullptr) kernel.enter();
  const bool matches = is_integer(kernel.w) ? matches_on_integers(kernel) : matches_on_floats(kernel);
  if (kernel.leave != nullptr) kernel.leave();
  return matches;
}

bool matches_portable(const NarrowKernels& kernels) {
  const BorrowedEnvironment environment(FE_DFL_ENV);
  randomise(memory.w, any_float);
  randomise(memory.x, any_float);
  bool matches = true;
  // Each step gets a set of kernels, and floats to change or to write over.
  const auto compare = [&](const auto& step) {
    for (const int side : {0, 1}) {
      randomise(memory.sums[side], any_float);
      step(side == 0 ? portable : kernels, as_bytes(memory.sums[side]));
    }
    matches = matches && std::memcmp(memory.sums[0], memory.sums[1], sizeof(memory.sums[0])) == 0;
  };
  using Set = const NarrowKernels&;
  const Byte* in = as_bytes(memory.x);
  constexpr Index count = 128;

  for (int type = 0; type < all_type_count; ++type) {
    for (const auto convert : {&NarrowKernels::widen, &NarrowKernels::round})
      if ((portable.*convert)[type] != nullptr)
        compare([&](Set set, Byte* out) { (set.*convert)[type]({in, x_row_bytes, out, 4 * count, 2, count - 5}); });
    for (Index height = 1; height <= 8 && portable.multiply_unpacked[type] != nullptr; ++height)
      compare([&](Set set, Byte* out) {
        set.multiply_unpacked[type](
            {as_bytes(memory.w), line_bytes, 19, unpacked_unit, in, 0, height, out, 4 * outputs, false, 1});
      });
    if (portable.multiply[type] == nullptr) continue;
    Piece piece = piece_of(least_group + 8, 4);
    const Index most_rows = type == static_cast<int>(Type::float32) ? rows : most_decoding_rows;
    multiply(portable.multiply[type], piece, most_rows, 0);
    matches = matches && multiplies_alike(kernels.multiply[type], piece, most_rows);
    piece.slivers = 1;
    compare([&](Set set, Byte* out) { set.decode[type](piece, out); });
  }
  compare([&](Set set, Byte* out) {
    Piece piece = piece_of(9, 0);
    piece.sums = out;
    set.multiply_lanes(piece);
  });
  for (const auto add : {&NarrowKernels::add_float_terms, &NarrowKernels::add_integer_terms})
    compare([&](Set set, Byte* out) { (set.*add)({in, in, x_row_bytes, 5, out, count, 3, -7, in, 0, 0}); });
  for (const int bits : {4, 8, 16}) {
    compare([&](Set set, Byte* out) { set.adopt_lines(bits, out + line_bytes, 3, 1 << (bits - 1), out); });
    compare([&](Set set, Byte* out) { set.encode_lines(bits, in, least_group, 3, out + line_bytes, out); });
    for (const bool reordered : {false, bits > 4})
      compare([&](Set set, Byte* out) {
        const std::int32_t sum = set.encode_row(bits, reordered, in, count, 3, out + line_bytes);
        std::memcpy(out, &sum, sizeof(sum));
      });
  }
  for (const auto activation : {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu})
    compare([&](Set set, Byte* out) { set.finish(out, count, in, activation, in + x_row_bytes); });
  for (int function = static_cast<int>(Function::exp); function <= static_cast<int>(Function::cos); ++function)
    compare([&](Set set, Byte* out) {
      set.rows.adjust(out, count, -2, 0.5F, nullptr, nullptr);  // the bits of a NaN are free, so log gets no negative
      set.rows.apply(static_cast<Function>(function), out, out, count);
    });
  compare([&](Set set, Byte* out) {
    struct {
      Totals totals;
      Index first, end, count;
    } found{};
    set.rows.add_up(out, count, true, found.totals);
    set.rows.adjust(out, count, set.rows.weigh(out, count - 5, out, found.totals), 1e5F, in, in);
    const Visible visible = set.rows.survey(out, count - 3, false);
    found = {found.totals, visible.span.begin, visible.span.end, visible.count};
    std::memcpy(out + 4 * count, &found, sizeof(found));
  });
  compare([&](Set set, Byte* out) {
    set.quantise(out, count, least_group, nullptr, reinterpret_cast<RowGroup*>(out + 4 * count));
    set.settle(out, count, {in, in + x_row_bytes, 5, -7, 8});
    set.scale(out, count, Type::int32, 3);
    set.combine(out, count, Type::int32, -5, in);
    set.rescale(out, count, in, set.largest(in, count, 0));
    set.scale(out, count, Type::float32, 0.7);
    set.combine(out, count, Type::float32, 1.3, in);
  });
  return matches;
}

}  // namespace tilemul::internal
