// A block of X is widened into L1, changed there, and rounded into Y.
#include "cpu/layers/rows.hpp"

#include <bit>
#include <cmath>

#include "kernels/select.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal {
namespace {

constexpr Index block_values = 2048;

const RowKernels& kernels() { return narrow_kernels().rows; }

int threads_of(const RowJob& job, double cycles_each) {
  return threads_for(cycles_each * static_cast<double>(job.rows) * static_cast<double>(job.columns), job.threads);
}

/// Blocks that fit the stack. Where X lies by columns, they have a cache line of each.
struct Tiling {
  Index width, height;

  explicit Tiling(const RowJob& job)
      : width(std::clamp(round_up(job.columns, total_lanes), total_lanes,
                         job.rows > 1 && job.x.row_stride == 1 ? block_values / total_lanes : block_values)),
        height(block_values / width) {}
};

void store_one(float value, const ElementView& column, Index row) {
  if (column.data != nullptr) store({as_bytes(&value), 0}, 1, 1, column.from(row, 0));
}

/// Calls `change(row, values, spare)` on each whole row, where `spare` is the memory of one more.
template <class Change>
bool change_rows(const RowJob& job, double cycles_each, const Change& change) {
  const Index row_bytes = padded_bytes(job.columns);
  const Index height = std::max<Index>(block_values / std::max(job.columns, total_lanes), 1);
  const Index blocks = ceil_div(job.rows, height), share = (height + 1) * row_bytes;
  const int threads = static_cast<int>(std::min<Index>(threads_of(job, cycles_each), blocks));
  const Workspace workspace(std::max(threads * share, line_bytes));
  if (workspace.data() == nullptr) return false;
  parallel_for_members(blocks, threads, [&](Index block, int member) {
    const Range rows = piece(job.rows, height, block);
    const Values values{workspace.data() + member * share, row_bytes};
    load(job.x.from(rows.begin, 0), rows.size(), job.columns, values);
    for (Index i = 0; i < rows.size(); ++i) change(rows.begin + i, values.at(i), values.at(height));
    store(values, rows.size(), job.columns, job.y.from(rows.begin, 0));
  });
  return true;
}

}  // namespace

float logarithm(float x) {
  float row[total_lanes] = {x};
  kernels().apply(Function::log, as_bytes(row), as_bytes(row), 1);
  return row[0];
}

void apply(Function function, const RowJob& job) {
  const Tiling tiling(job);
  const bool is_plain = job.x.type == Type::float32 && job.y.type == Type::float32 && job.x.column_stride == 1 &&
                        job.y.column_stride == 1;
  const Index across = ceil_div(job.columns, tiling.width);
  parallel_for(across * ceil_div(job.rows, tiling.height), threads_of(job, 2), [&](Index block) {
    const Range rows = piece(job.rows, tiling.height, block / across);
    const Range columns = piece(job.columns, tiling.width, block % across);
    // Without the copies, the arithmetic hides the wait for memory.
    if (is_plain && rows.size() == 1 && columns.size() % total_lanes == 0)
      return kernels().apply(function, values_of(job.x).at(rows.begin, columns.begin),
                             values_of(job.y).at(rows.begin, columns.begin), columns.size());
    alignas(line_bytes) Byte memory[block_values * value_bytes];
    const Values values{memory, columns.size() * value_bytes};
    load(job.x.from(rows.begin, columns.begin), rows.size(), columns.size(), values);
    kernels().apply(function, memory, memory, rows.size() * columns.size());
    store(values, rows.size(), columns.size(), job.y.from(rows.begin, columns.begin));
  });
}

void reduce(Reduction reduction, const RowJob& job) {
  const Tiling tiling(job);
  const Index height = std::min(tiling.height, total_lanes);
  parallel_for(ceil_div(job.rows, height), threads_of(job, 0.5), [&](Index block) {
    const Range rows = piece(job.rows, height, block);
    alignas(line_bytes) Byte memory[block_values * value_bytes];
    const Values values{memory, tiling.width * value_bytes};
    Totals totals[total_lanes];
    std::fill_n(totals, rows.size(), Totals{});
    for (const Range columns : split(job.columns, tiling.width)) {
      load(job.x.from(rows.begin, columns.begin), rows.size(), columns.size(), values);
      for (Index i = 0; i < rows.size(); ++i)
        kernels().add_up(values.at(i), columns.size(), reduction == Reduction::norm, totals[i]);
    }
    float results[total_lanes];
    for (Index i = 0; i < rows.size(); ++i) {
      const double sum = sum_of(totals[i]);
      results[i] = static_cast<float>(reduction == Reduction::norm   ? std::sqrt(sum)
                                      : reduction == Reduction::mean ? sum / static_cast<double>(job.columns)
                                                                     : sum);
    }
    store({as_bytes(results), 0}, 1, rows.size(), job.y.from(rows.begin, 0).transposed());
  });
}

bool softmax(const RowJob& job, bool logarithmic) {
  return change_rows(job, 2, [&](Index, Byte* values, Byte* spare) {
    Totals totals{};
    const float greatest = kernels().weigh(values, job.columns, logarithmic ? spare : values, totals);
    const double total = sum_of(totals);
    if (!logarithmic) return kernels().adjust(values, job.columns, 0, static_cast<float>(1 / total), nullptr, nullptr);
    for (const float shift : {greatest, logarithm(static_cast<float>(total))})
      kernels().adjust(values, job.columns, shift, 1, nullptr, nullptr);
  });
}

bool normalise(const RowJob& job, const Norm& norm) {
  const Index count = job.columns;
  const Workspace workspace(2 * padded_bytes(count) + line_bytes);
  if (workspace.data() == nullptr) return false;
  const Values gains{workspace.data(), 0}, biases{workspace.data() + padded_bytes(count), 0};
  fill(gains, 1, round_up(count, total_lanes), std::bit_cast<std::int32_t>(1.0F));
  fill(biases, 1, round_up(count, total_lanes));
  if (norm.gains.data != nullptr) load(norm.gains, 1, count, gains);
  if (norm.biases.data != nullptr) load(norm.biases, 1, count, biases);
  return change_rows(job, 1, [&](Index row, Byte* values, Byte*) {
    const auto mean_of = [&](bool squares) {
      Totals totals{};
      kernels().add_up(values, count, squares, totals);
      return sum_of(totals) / static_cast<double>(count);
    };
    const auto mean = static_cast<float>(mean_of(false));
    kernels().adjust(values, count, mean, 1, nullptr, nullptr);
    const auto factor = static_cast<float>(1 / std::sqrt(mean_of(true) + norm.epsilon));
    kernels().adjust(values, count, 0, factor, gains.data, biases.data);
    store_one(mean, norm.means, row);
    store_one(factor, norm.factors, row);
  });
}

}  // namespace tilemul::internal
