#include "device/copy.hpp"

#include <cstdlib>
#include <cstring>

#include "cpu/gemm/limits.hpp"
#include "cpu/gemm/pack.hpp"
#include "kernels/select.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::device {
namespace {

void copy_lines(Index element, const View& from, const View& to, Range rows, Range columns) {
  if (rows.empty() || columns.empty()) return;
  if (from.row_stride == element && to.row_stride == element) {
    for (Index j = columns.begin; j < columns.end; ++j)
      std::memcpy(to.at(rows.begin, j), from.at(rows.begin, j), rows.size() * element);
  } else if (element >= 4) {
    const Type same_size = element == 4 ? Type::float32 : element == 8 ? Type::float64 : Type::complex128;
    cpu::copy(tile_kernels(same_size), from.from(rows.begin, columns.begin), to.from(rows.begin, columns.begin),
              rows.size(), columns.size());
  } else {
    for (Index j = columns.begin; j < columns.end; ++j)
      for (Index i = rows.begin; i < rows.end; ++i) std::copy_n(from.at(i, j), element, to.at(i, j));
  }
}

void copy_stored(Index element, const View& from, const View& to, Range rows, Range columns) {
  const View& shape = from.general() ? to : from;
  if (shape.general()) return copy_lines(element, from, to, rows, columns);
  for (const Range column : split(columns, 1)) copy_lines(element, from, to, shape.stored_rows(rows, column), column);
}

}  // namespace

void copy_block(Index element, View from, View to, Index rows, Index columns, int threads) {
  if (rows == 1 || (columns > 1 && std::abs(to.row_stride) > std::abs(to.column_stride))) {
    from = from.transposed();
    to = to.transposed();
    std::swap(rows, columns);
  }
  // One core copies no faster than a fraction of a GPU's link.
  const double cycles = static_cast<double>(2 * rows * columns * element) / cpu::Bandwidths().memory;
  threads = threads_for(cycles, threads);
  // A task that transposes needs several cache lines in both directions.
  const bool transposes = std::abs(from.row_stride) > std::abs(from.column_stride);
  const bool cuts_rows = transposes && rows > columns;
  const Index size = cuts_rows ? rows : columns, unit = transposes ? 64 : 1;
  const Index tasks = std::min(ceil_div(size, unit), tasks_for(cycles, threads));
  parallel_for(tasks, threads, [&](Index task) {
    const Range own = part(size, tasks, task, unit);
    copy_stored(element, from, to, cuts_rows ? own : Range{0, rows}, cuts_rows ? Range{0, columns} : own);
  });
}

void copy_result(const View& from, const Matrix& to, int threads) {
  const Index element = traits(to.type).bits / 8;
  copy_block(element, from, to.view, to.rows, to.columns, threads);
  if (to.view.structure != Structure::hermitian || !is_complex(to.type)) return;
  const Range rows = overlap({0, to.rows}, {-to.view.diagonal, to.columns - to.view.diagonal});
  for (Index i = rows.begin; i < rows.end; ++i)
    std::memset(to.view.at(i, i + to.view.diagonal) + element / 2, 0, element / 2);
}

}  // namespace tilemul::internal::device
