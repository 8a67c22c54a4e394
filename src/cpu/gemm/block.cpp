#include "cpu/gemm/block.hpp"

#include "cpu/gemm/diagonal.hpp"
#include "cpu/gemm/lookahead.hpp"
#include "cpu/gemm/pack.hpp"

namespace tilemul::internal::cpu {
namespace {

constexpr Index tile_bytes = 32 * 64;  // no tile outgrows the largest register file

/// The tiles of one block. Rows and columns count from its corner.
class Tiles {
 public:
  Tiles(const Job& job, const Block& block, const Micropanels& a, const Micropanels& b)
      : kernel_(job.kernel),
        plan_(job.plan),
        table_(plan_.path == Path::transposing ? kernel_.transposing : kernel_.tiles),
        a_(a),
        b_(b),
        c_(job.problem.c.from(block.rows.begin, block.columns.begin)),
        rows_(block.rows.size()),
        depth_(block.depth.size()),
        element_(size_of(job.problem.type)),
        run_stride_(job.run_stride),
        call_{.count = 0,
              .rows = 0,
              .depth = block.depth.size(),
              .a_row = a.across,
              .a_step = a.step,
              .b_column = b.across,
              .b_step = b.step,
              .c_column = c_.column_stride,
              .a_next = a.next,
              .b_next = 0,
              .c_next = plan_.tile_rows * element_,
              .update = update_from(job.update, block.depth.begin),
              .a_ahead = plan_.a_ahead,
              .fetch = job.fetch},
        lookahead_(plan_.prefetches_a ? Lookahead::of_a(job, block) : Lookahead()) {
    if (job.fetch == nullptr && plan_.prefetches_c) {
      for (Index j = 0; j < plan_.tile_columns; ++j) fetch_.ahead[fetch_.count++] = j * c_.column_stride;
      call_.fetch = &fetch_;
    }
    if (plan_.packs_b) {
      const Index share = ceil_div(b.next, ceil_div(rows_, plan_.tile_rows));
      call_.b_fetch = std::min(round_up(share, cache_line), 32 * cache_line);
    }
    if (plan_.path == Path::packed && plan_.packs_b && plan_.tile_rows == kernel_.tile_rows &&
        plan_.tile_columns == kernel_.tile_columns)
      packed_ = kernel_.packed;
    c_.data += block.depth.begin / run_length * run_stride_;
  }

  void multiply(Range columns) {
    const Byte* b = b_.data;
    if (rows_ <= plan_.tile_rows && c_.general() && c_.row_stride == element_) return across(columns, b);
    for (const Range micropanel : split(columns, plan_.tile_columns)) {
      if (const Index next = std::min(plan_.tile_columns, columns.end - micropanel.end); plan_.prefetches_b && next > 0)
        lookahead_ = {
            {as_bytes(b + b_.next), b_.across, b_.step}, next, depth_, ceil_div(rows_, plan_.tile_rows), depth_};
      down(micropanel, b);
      b += b_.next;
    }
  }

 private:
  void invoke(const TileCall& call, Index columns, const Byte* a, const Byte* b, Byte* c) const {
    if (plan_.uses_engine) return kernel_.engine.tile(call, columns, a, b, c);
    if (packed_ != nullptr && call.rows == plan_.tile_rows && columns == plan_.tile_columns)
      return packed_(call, a, b, c);
    table_[call.rows].by_width[columns - 1](call, a, b, c);
  }

  /// Some tiles of one shape, through all of the block's runs.
  void run(TileCall& call, Index count, Index rows, Index columns, const Byte* a, const Byte* b, Byte* c) {
    if (count == 0 || rows == 0 || columns == 0) return;
    call.count = count;
    call.rows = rows;
    const bool looks_ahead = plan_.prefetches_a || plan_.prefetches_b;
    if (depth_ <= run_length && !looks_ahead) return invoke(call, columns, a, b, c);
    if (plan_.staggers && rows == Index{2} * kernel_.lanes && call.b_next == 0 && call.update.write != Write::sums)
      return staggered(call, columns, a, b, c);
    // Tiles that share a micro-panel of B take each run together. Others go through k alone, to read long streams.
    if (call.b_next != 0 || looks_ahead || plan_.path == Path::transposing) call.count = 1;
    const Write first = call.update.write;
    for (Index done = 0; done < count; done += call.count, a += call.a_next, b += call.b_next, c += call.c_next) {
      for (const Range run : split(depth_, run_length)) {
        call.depth = run.size();
        if (looks_ahead) lookahead_.deal(call);
        invoke(call, columns, a + run.begin * a_.step, b + run.begin * b_.step,
               c + run.begin / run_length * run_stride_);
        if (first != Write::sums) call.update.write = Write::add;
      }
      call.update.write = first;
    }
  }

  /// Transposing tiles down a block, with each second vector a run behind the first, so that their rows fall on
  /// different sets of L1. Its last whole run goes with the first run of the next tile.
  void staggered(TileCall call, Index columns, const Byte* a, const Byte* b, Byte* c) const {
    const Index lanes = kernel_.lanes;
    const Index rows = call.count * call.rows;
    const Index whole = round_down(depth_, run_length);
    if (call.update.write != Write::add)
      kernel_.fold(call.update, nullptr, 0, {c, element_, call.c_column}, rows, columns);
    call.update.write = Write::add;
    call.count = 1;
    const auto take = [&](Range own, Index p, Index lag) {
      call.rows = own.size();
      call.depth = std::min(run_length, depth_ - p);
      call.lag = lag;
      invoke(call, columns, a + own.begin * a_.across + p * a_.step, b + p * b_.step, c + own.begin * element_);
    };
    take({0, lanes}, 0, 0);
    for (const Range tile : split(rows, 2 * lanes)) {
      for (Index p = run_length; p < whole; p += run_length) take(tile, p, run_length);
      take({tile.begin + lanes, std::min(rows, tile.end + lanes)}, whole - run_length, whole - run_length);
      if (whole < depth_) take(tile, whole, 0);
    }
  }

  void across(Range columns, const Byte* b) {
    const Index width = plan_.tile_columns;
    const Index count = columns.size() / width;
    call_.a_next = 0;
    call_.b_next = b_.next;
    call_.c_next = width * c_.column_stride;
    Byte* c = c_.at(0, columns.begin);
    run(call_, count, rows_, width, a_.data, b, c);
    run(call_, 1, rows_, columns.size() - count * width, a_.data, b + count * b_.next, c + count * call_.c_next);
  }

  void down(Range columns, const Byte* b) {
    const Index height = plan_.tile_rows;
    const Range stored = c_.stored_rows({0, rows_}, columns);
    const Range whole = c_.whole_rows({0, rows_}, columns);
    const bool contiguous = c_.row_stride == element_;
    // A tile that the diagonal cuts loses the vectors that lie outside the triangle.
    for (Index i = round_down(stored.begin, kernel_.lanes); i < stored.end && !stored.empty();) {
      const Index micropanel = i / height;
      const Byte* a = a_.data + micropanel * a_.next + (i - micropanel * height) * a_.across;
      const Index rows = std::min((micropanel + 1) * height, stored.end) - i;
      Index count = 1;
      if (contiguous && i >= whole.begin && i + rows <= whole.end) {
        if (rows == height) count = (whole.end - i) / height;
        run(call_, count, rows, columns.size(), a, b, c_.at(i, columns.begin));
      } else if (c_.general()) {
        staged(rows, columns.size(), a, b, c_.from(i, columns.begin));
      } else {
        clipped(rows, columns.size(), a, b, c_.from(i, columns.begin));
      }
      i += count * rows;
    }
  }

  /// For a C whose rows are not contiguous: the tile works on a copy.
  void staged(Index rows, Index columns, const Byte* a, const Byte* b, const View& c) {
    alignas(cache_line) Byte buffer[tile_bytes];
    const View stage{buffer, element_, packed_step(rows, kernel_.type)};
    TileCall call = call_;
    call.c_column = stage.column_stride;
    if (call.update.write != Write::replace) {
      copy(kernel_, c, stage, rows, columns);
    } else if (plan_.prefetches_c) {
      for (Index i = 0; i < rows; ++i) __builtin_prefetch(c.at(i, columns - 1));
    }
    run(call, 1, rows, columns, a, b, buffer);
    copy(kernel_, stage, c, rows, columns);
  }

  /// For a tile on the diagonal: only the sums within the triangle are folded, unless C itself is to hold sums.
  void clipped(Index rows, Index columns, const Byte* a, const Byte* b, const View& c) {
    alignas(cache_line) Byte buffer[tile_bytes];
    const Write first = call_.update.write;
    View sums = first == Write::sums ? c : View{buffer, element_, sums_column(rows, kernel_.type)};
    call_.c_column = sums.column_stride;
    call_.count = 1;
    call_.rows = rows;
    call_.stream = nullptr;
    for (const Range run : split(depth_, run_length)) {
      call_.depth = run.size();
      call_.update.write = Write::sums;
      sum_diagonal(table_, call_, c, rows, columns, a, b, sums, [&] { invoke(call_, columns, a, b, sums.data); });
      a += run.size() * a_.step;
      b += run.size() * b_.step;
      sums.data += run_stride_;
      if (first == Write::sums) continue;
      call_.update.write = run.begin == 0 ? first : Write::add;
      kernel_.fold(call_.update, buffer, sums.column_stride, c, rows, columns);
    }
    call_.update.write = first;
    call_.c_column = c_.column_stride;
  }

  const TileKernels& kernel_;
  const Plan& plan_;
  const TileTable& table_;
  TileFunction packed_ = nullptr;
  Micropanels a_, b_;
  View c_;
  Index rows_, depth_, element_, run_stride_;
  TileCall call_;
  Fetch fetch_;
  Lookahead lookahead_;
};

}  // namespace

Micropanels prepare_a(const Job& job, const Block& block, Byte* buffer) {
  const Index height = job.plan.tile_rows;
  const View a = job.problem.a.from(block.rows.begin, block.depth.begin);
  if (job.plan.path != Path::packed) return {a.data, height * a.row_stride, a.row_stride, a.column_stride};
  const Index step = packed_step(height, job.problem.type);
  const bool fetched = job.plan.prefetches_a && (block.rows.begin > 0 || block.depth.begin > 0);
  const Micropanels packed{buffer, step * block.depth.size(), size_of(job.problem.type), step,
                           !job.plan.cold || fetched};
  pack(job.kernel, a, block.rows.size(), block.depth.size(), packed, height);
  return packed;
}

Micropanels locate_b(const Job& job, const Block& block, Byte* panel) {
  const Index width = job.plan.tile_columns;
  const Index element = size_of(job.problem.type);
  if (!job.plan.packs_b) {
    const View b = job.problem.b.from(block.depth.begin, block.columns.begin);
    return {b.data, width * b.column_stride, b.column_stride, b.row_stride};
  }
  const Index first = block.columns.begin - block.panel_begin;
  return {panel + first * element * block.depth.size(), width * element * block.depth.size(), element, width * element,
          !job.plan.cold};
}

void pack_b(const Job& job, const Block& block, Byte* panel) {
  if (!job.plan.packs_b || block.columns.empty()) return;
  pack(job.kernel, job.problem.b.from(block.depth.begin, block.columns.begin).transposed(), block.columns.size(),
       block.depth.size(), locate_b(job, block, panel), job.plan.tile_columns);
}

void multiply_block(const Job& job, const Block& block, const Micropanels& a, Byte* panel) {
  Tiles(job, block, a, locate_b(job, block, panel)).multiply({0, block.columns.size()});
}

}  // namespace tilemul::internal::cpu
