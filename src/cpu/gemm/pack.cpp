#include "cpu/gemm/pack.hpp"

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

/// Negates the imaginary parts by their sign bits, which raises no flag.
void conjugate(Index element, const View& view, Index rows, Index columns) {
  const Index sign = std::endian::native == std::endian::little ? element - 1 : element / 2;
  for (Index j = 0; j < columns; ++j)
    for (Index i = 0; i < rows; ++i) view.at(i, j)[sign] ^= Byte{0x80};
}

/// Fills in what is not stored of `columns`, which the diagonal crosses.
template <Index element>
void reflect(const View& from, const View& to, Index rows, Range columns, bool hermitian) {
  const View mirror = from.mirrored();
  for (Index j = columns.begin; j < columns.end; ++j) {
    const Index i = j - from.diagonal;
    const Range missing = from.lower ? Range{0, i} : Range{i + 1, rows};
    copy_elements<element>(mirror.from(missing.begin, j), to.from(missing.begin, j), missing.size(), 1);
    if (!hermitian) continue;
    conjugate(element, to.from(missing.begin, j), missing.size(), 1);
    std::memset(to.at(i, j) + element / 2, 0, element / 2);
  }
}

/// Columns on one side of the diagonal are a plain copy, of the stored triangle or of its mirror image.
void pack_reflected(const TileKernels& kernel, const View& from, const View& to, Index rows, Index depth) {
  const Index element = size_of(kernel.type);
  const bool hermitian = from.structure == Structure::hermitian && is_complex(kernel.type);
  const auto put = [&](bool stored, Range r, Range c) {
    if (r.empty() || c.empty()) return;
    const View target = to.from(r.begin, c.begin);
    const View source = (stored ? from : from.mirrored()).from(r.begin, c.begin);
    pack_general(kernel, source, r.size(), c.size(), {target.data, 0, element, to.column_stride}, r.size());
    if (hermitian && !stored) conjugate(element, target, r.size(), c.size());
  };
  const Range crossed{std::clamp<Index>(from.diagonal, 0, depth), std::clamp<Index>(from.diagonal + rows, 0, depth)};
  put(from.lower, {0, rows}, {0, crossed.begin});
  put(!from.lower, {0, rows}, {crossed.end, depth});
  // The square on the diagonal is copied whole, then its other triangle is overwritten.
  put(true, {0, rows}, crossed);
  (element == 4 ? reflect<4> : element == 8 ? reflect<8> : reflect<16>)(from, to, rows, crossed, hermitian);
}

}  // namespace

void pack(const TileKernels& kernel, const View& from, Index rows, Index depth, const Micropanels& to, Index height) {
  if (from.general()) return pack_general(kernel, from, rows, depth, to, height);
  // The square on the diagonal goes element by element, so a tall micro-panel is taken in parts.
  Byte* data = to.data;
  for (const Range micropanel : split(rows, height)) {
    for (const Range part : split(micropanel, 16))
      pack_reflected(kernel, from.from(part.begin, 0),
                     {data + (part.begin - micropanel.begin) * to.across, to.across, to.step}, part.size(), depth);
    data += to.next;
  }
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
