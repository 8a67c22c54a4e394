#include "cpu/gemm/pack.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace tilemul::internal::cpu {
namespace {

template <Index element>
void copy_elements(View from, View to, Index rows, Index columns) {
  for (Index j = 0; j < columns; ++j)
    for (Index i = 0; i < rows; ++i) std::memcpy(to.at(i, j), from.at(i, j), element);
}

void copy_elements(Index element, const View& from, const View& to, Index rows, Index columns) {
  (element == 4 ? copy_elements<4> : element == 8 ? copy_elements<8> : copy_elements<16>)(from, to, rows, columns);
}

View micropanel_of(const Micropanels& micropanels, Index index) {
  return {micropanels.data + index * micropanels.next, micropanels.across, micropanels.step};
}

void pack_general(const TileKernels& kernel, const View& from, Index rows, Index depth, const Micropanels& to,
                  Index height) {
  const Index element = size_of(kernel.type);
  if (from.row_stride == element && (rows > 1 || from.column_stride != element)) {
    kernel.pack(from, rows, depth, to, height);
  } else if (from.column_stride == element) {
    kernel.pack_transposing(from, rows, depth, to, height);
  } else if (from.column_stride == -element) {
    const Micropanels backwards{to.data + (depth - 1) * to.step, to.next, to.across, -to.step, to.cached};
    kernel.pack_transposing(from.columns_reversed(depth), rows, depth, backwards, height);
  } else {
    for (const Range micropanel : split(rows, height))
      copy_elements(element, from.from(micropanel.begin, 0), micropanel_of(to, micropanel.begin / height),
                    micropanel.size(), depth);
  }
}

/// Negates the imaginary parts of `bytes` in each of some columns, by their sign bits, which raises no flag.
void conjugate(Index element, Byte* data, Index bytes, Index columns, Index step) {
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  const auto signs = element == 8 ? std::bit_cast<Words>(std::array{0.0F, -0.0F, 0.0F, -0.0F})
                                  : std::bit_cast<Words>(std::array{0.0, -0.0});
  const auto flip = [](Byte* at, auto mask) {
    decltype(mask) bits;
    std::memcpy(&bits, at, sizeof(bits));
    bits ^= mask;
    std::memcpy(at, &bits, sizeof(bits));
  };
  if (bytes == step) bytes *= std::exchange(columns, 1);
  for (; columns > 0; --columns, data += step) {
    Index at = 0;
    for (; at + 16 <= bytes; at += 16) flip(data + at, signs);
    if (at < bytes) flip(data + at, signs[0]);
  }
}

/// Fills in what is not stored of `columns`, which the diagonal crosses.
template <Index element>
void reflect(const View& from, View to, Index rows, Range columns, bool hermitian) {
  const View mirror = from.mirrored();
  for (Index j = columns.begin; j < columns.end; ++j) {
    const Index i = j - from.diagonal;
    const Range missing = from.lower ? Range{0, i} : Range{i + 1, rows};
    copy_elements<element>(mirror.from(missing.begin, j), to.from(missing.begin, j), missing.size(), 1);
    if (!hermitian) continue;
    conjugate(element, to.at(missing.begin, j), missing.size() * element, 1, 0);
    std::memset(to.at(i, j) + element / 2, 0, element / 2);
  }
}

/// Packs the columns `depth` of a symmetric or Hermitian matrix. Those on one side of the diagonal are a plain copy, of
/// the stored triangle or of its mirror image. The rest is halved, so that most of it is read in long streams too.
void pack_reflected(const TileKernels& kernel, const View& from, Index rows, Range depth, const Micropanels& to,
                    Index height) {
  constexpr Index leaf_rows = 16;
  const Index element = size_of(kernel.type);
  const bool hermitian = from.structure == Structure::hermitian && is_complex(kernel.type);
  const auto put = [&](bool stored, Range columns) {
    if (columns.empty()) return;
    Micropanels target = to;
    target.data += columns.begin * to.step;
    pack_general(kernel, (stored ? from : from.mirrored()).from(0, columns.begin), rows, columns.size(), target,
                 height);
    if (stored || !hermitian) return;
    for (Index i = 0; i < rows; i += height, target.data += to.next)
      conjugate(element, target.data, std::min(height, rows - i) * element, columns.size(), to.step);
  };
  const Range crossed{std::clamp(from.diagonal, depth.begin, depth.end),
                      std::clamp(from.diagonal + rows, depth.begin, depth.end)};
  put(from.lower, {depth.begin, crossed.begin});
  put(!from.lower, {crossed.end, depth.end});
  if (crossed.empty()) return;
  if (rows <= std::min(height, leaf_rows)) {
    // The square on the diagonal is copied whole, then its other triangle is overwritten.
    put(true, crossed);
    const auto fill = element == 4 ? reflect<4> : element == 8 ? reflect<8> : reflect<16>;
    return fill(from, micropanel_of(to, 0), rows, crossed, hermitian);
  }
  const Index half = round_up(rows / 2, rows > height ? height : leaf_rows / 2);
  Micropanels rest = to;
  rest.data += rows > height ? half / height * to.next : half * to.across;
  pack_reflected(kernel, from, half, crossed, to, height);
  pack_reflected(kernel, from.from(half, 0), rows - half, crossed, rest, height);
}

}  // namespace

void pack(const TileKernels& kernel, const View& from, Index rows, Index depth, const Micropanels& to, Index height) {
  if (from.general()) return pack_general(kernel, from, rows, depth, to, height);
  pack_reflected(kernel, from, rows, {0, depth}, to, height);
}

void copy(const TileKernels& kernel, const View& from, const View& to, Index rows, Index columns) {
  const Index element = size_of(kernel.type);
  const auto down = [&](const View& source, const View& target, Index height, Index width)
      __attribute__((always_inline)) {
    if (target.row_stride == element)
      return pack_general(kernel, source, height, width, {target.data, 0, element, target.column_stride}, height);
    if (target.row_stride != -element) return copy_elements(element, source, target, height, width);
    pack_general(kernel, source.rows_reversed(height), height, width,
                 {target.at(height - 1, 0), 0, element, target.column_stride}, height);
  };
  if (std::abs(to.row_stride) == element) return down(from, to, rows, columns);
  down(from.transposed(), to.transposed(), columns, rows);
}

}  // namespace tilemul::internal::cpu
