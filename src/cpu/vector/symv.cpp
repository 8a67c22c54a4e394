// A symmetric matrix times a vector. Each block of the stored triangle is read once, for two sets of sums: those of its
// rows, and those of its columns, which are the rows of its mirror image. The blocks are folded into y in a fixed
// order.
#include "cpu/vector/level2.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal::cpu {
namespace {

// The bits depend on both.
constexpr Index block_rows_bytes = run_length / 2 * dots_sums_bytes, block_columns = 64;

/// The sums of one block.
class BlockSums {
 public:
  [[gnu::always_inline]] BlockSums(const Columns& a, const Matrix& x, Range rows, Range columns, bool far)
      : a_(a),
        rows_(rows),
        columns_(columns),
        sums_column_(sums_column(std::max(rows.size(), columns.size()), a.type)) {
    vector_kernels(a.type).sum_symmetric(
        a, {rows, columns, strided(x.row_block(columns)), contiguous(x, rows, gathered_), row_sums_, column_sums_,
            sums_column_, far});
  }

  /// y = alpha (the sums) + beta y, within `own`. Beta scales only the block's rows.
  [[gnu::always_inline]] void fold(Scalar alpha, Scalar beta, const Matrix& y, Range own) const {
    const auto add = [&](const Update& update, const Byte* sums, Index first, Range range) {
      if (const Range some = overlap(range, own); !some.empty())
        tile_kernels(a_.type).fold(update, sums + (some.begin - first) * size_of(a_.type), sums_column_,
                                   y.row_block(some).view, some.size(), 1);
    };
    add({alpha, beta, write_of(beta), a_.conjugate}, row_sums_, rows_.begin, rows_);
    if (a_.below + a_.above > 0)
      add({alpha, 1, Write::add, !a_.conjugate}, column_sums_, columns_.begin,
          a_.without_diagonal().columns_of(rows_, columns_));
  }

 private:
  const Columns& a_;
  Range rows_, columns_;
  Index sums_column_;
  alignas(cache_line) Byte gathered_[block_rows_bytes], row_sums_[2 * block_rows_bytes];
  alignas(cache_line) Byte column_sums_[block_rows_bytes + block_columns * sizeof(Scalar)];
};

/// In the order of folding.
template <class Visit>
void for_each_block(const Columns& a, Range rows, Range columns, const Visit& visit) {
  const Index block_rows = elements_in(block_rows_bytes, a.type);
  for (Index first = rows.begin & -block_rows; first < rows.end; first += block_rows) {
    const Range run{first, std::min(first + block_rows, a.rows)};
    for_each_run(a.columns_of(run, columns), block_columns, [&](Range group) { visit(a.rows_of(group, run), group); });
  }
}

/// Computes every block that adds to a part of y, and folds only that part.
void add_to_part(Scalar alpha, const Columns& a, const Matrix& x, const Matrix& y, Range own) {
  const Range all{0, a.rows}, met = a.columns_of(own, all);
  const Range groups{round_down(met.begin, block_columns), std::min(round_up(met.end, block_columns), a.rows)};
  for_each_block(a, a.rows_of(own, all), groups, [&, far = is_far(a)](Range rows, Range columns) {
    BlockSums(a, x, rows, columns, far).fold(alpha, 1, y, own);
  });
}

/// Takes blocks by ticket, and folds each when its turn comes.
void add_in_turns(Scalar alpha, const Columns& a, const Matrix& x, const Matrix& y, Counter& tickets, Counter& folded) {
  const Range all{0, a.rows};
  Index index = 0, mine = tickets.increment();
  for_each_block(a, all, all, [&, far = is_far(a)](Range rows, Range columns) {
    if (index++ != mine) return;
    const BlockSums sums(a, x, rows, columns, far);
    folded.await(mine);
    sums.fold(alpha, 1, y, all);
    folded.increment();
    mine = tickets.increment();
  });
}

[[gnu::noinline]] void add_blocks(Scalar alpha, const Columns& a, const Matrix& x, const Matrix& y, int requested) {
  const Index width = a.height() - a.height() * (a.height() - 1) / (2 * a.rows);  // on average
  const int threads = threads_for(sweep_cycles(a.rows, width, a.type), requested);
  // Threads that own parts of y never wait, but both compute the blocks between two parts.
  if (threads == 1 || 4 * (a.height() + block_columns) * threads < a.rows) {
    return parallel_for(threads, threads,
                        [&](Index task) { add_to_part(alpha, a, x, y, part(a.rows, threads, task, block_columns)); });
  }
  Counter tickets, folded;
  run_team(threads, [&](int /*member*/) { add_in_turns(alpha, a, x, y, tickets, folded); });
}

}  // namespace

void symv(Scalar alpha, const Columns& a, const Matrix& x, Scalar beta, const Matrix& y, int threads) {
  const Range all{0, a.rows};
  if (alpha.is(0) || all.empty()) return scale(beta, y);
  if (a.rows <= block_columns) return BlockSums(a, x, all, all, false).fold(alpha, beta, y, all);
  scale(beta, y);
  add_blocks(alpha, a, x, y, threads);
}

}  // namespace tilemul::internal::cpu
