#include "device/trailing.hpp"

#include "cpu/gemm/gemm.hpp"
#include "cpu/triangular/exchange.hpp"
#include "device/product.hpp"
#include "device/route.hpp"
#include "runtime/tasks.hpp"

namespace tilemul::internal::device {

Trailing::Trailing(const Elimination& elimination, Device* home) : job_(elimination), home_(home) {
  if (home == nullptr) return;
  resident_.emplace(*home, job_, error_);
  streams_ = error_.status == TILEMUL_OUT_OF_MEMORY;
  if (streams_) resident_.reset();
}

void Trailing::eliminate(Step step, const void* context, const std::atomic<bool>& abandoned) {
  for (const Range run : split(job_.size(), run_length)) {
    if (abandoned) return;
    const bool goes_on = step(context, *this, run);
    if (run.end == job_.size()) break;
    if (!goes_on) {
      if (resident_) resident_->publish();
      return fetch(job_.rows_after(run), job_.columns_after(run));
    }
    if (resident_) resident_->subtract(run);
    subtracted_ = run.end;
    fetch(job_.rows_after(run), job_.panel_after(run));
  }
  exchange_in_panels();
}

void Trailing::exchange(Range run) {
  const Range columns = job_.columns_after(run);
  pivoted_ = run.end;
  if (columns.empty()) return;
  if (resident_) resident_->exchange(run);
  swap_rows(columns, run);
  fetch(run, columns, true);
}

void Trailing::fetch(Range rows, Range columns, bool pivot_rows) {
  if (!resident_) return compute(rows, columns);
  const Placement place = pivot_rows ? resident_->pivot_rows(rows) : resident_->block(rows, columns);
  resident_->staging().download(place, job_.a.block(rows, columns), [&](Range down, Range across) {
    compute({rows.begin + down.begin, rows.begin + down.end},
            {columns.begin + across.begin, columns.begin + across.end});
  });
  if (error_.ok()) return;
  resident_.reset();
  home_->failures.add(1);
  warn_of_fallback(error_);
}

void Trailing::compute(Range rows, Range columns) {
  const Range finished{0, subtracted_};
  if (finished.empty()) return;
  exchange_in_panels();
  const Problem update = problem_of(-1, job_.a.block(rows, finished).general(), job_.right.block(finished, columns),
                                    job_.beta, job_.a.block(rows, columns), job_.threads);
  for (const Problem& part : stored_parts(update))
    if (part.multiplies() && !(streams_ && divert(part, {}))) cpu::gemm(part);
}

void Trailing::swap_rows(Range columns, Range rows) const {
  constexpr Index together = 16;
  const Matrix block = job_.a.column_block(columns);
  parallel_for(ceil_div(block.columns, together), job_.threads, [&](Index task) {
    cpu::swap_rows(block.column_block(piece(block.columns, together, task)), job_.pivots, rows);
  });
}

/// A column of L takes many exchanges at once much faster than one run's at a time, so they wait until it is needed.
void Trailing::exchange_in_panels() {
  for (const Range panel : split(pivoted_, run_length))
    if (const Range rows{std::max(panel.end, exchanged_), pivoted_}; !rows.empty()) swap_rows(panel, rows);
  exchanged_ = pivoted_;
}

}  // namespace tilemul::internal::device
