// A task is a block of queries of the heads that share their keys. It holds those queries' scores against all keys that
// any of them sees, so memory is linear in the length, and softmax knows each row's greatest score from the start.
//
// A query's weights are then multiplied with the values of just the keys that it sees, so that the runs of that product
// count from its first key. Queries share one product while each one's keys are a prefix of the longest list, as under
// a causal mask and any padding.
#include "cpu/layers/attention.hpp"

#include <cmath>
#include <span>

#include "cpu/gemm/gemm.hpp"
#include "cpu/layers/rows.hpp"
#include "kernels/select.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal {
namespace {

constexpr Index most_rows = 96;  // of a block: enough to repay copying K, and few enough to waste little on a diagonal
constexpr Index least_rows = 12, most_score_bytes = Index{4} << 20;

using Key = std::int32_t;

ElementView view_of(Values values) { return {Type::float32, values.data, values.row / value_bytes, 1}; }

/// C (m x n) = alpha A (m x k) B + beta C, on this thread, in gemm's arithmetic for a B of any float type.
void multiply(Index m, Index n, Index k, float alpha, Values a, const ElementView& b, float beta, Values c) {
  if (b.type == Type::float32) {
    const auto matrix = [](Index rows, Index columns, const ElementView& view) {
      const Values values = values_of(view);
      return Matrix{Type::float32, rows, columns, {values.data, values.row, view.column_stride * value_bytes}};
    };
    return cpu::gemm(alpha, matrix(m, k, view_of(a)), matrix(k, n, b), beta, matrix(m, n, view_of(c)), 1);
  }
  Layer layer = layer_of(1, m, n, k, alpha, {view_of(a)}, {b}, beta, {view_of(c)}, true);
  layer.threads = 1;
  multiply(layer);
}

/// One thread's memory. The last four serve queries that see keys on both sides of hidden ones.
struct Memory {
  Values q, scores, y, values;
  Byte* mask = nullptr;
  Key *keys = nullptr, *listed = nullptr;
  Index bytes = 0;

  /// `memory` may be null, to measure.
  Memory(const Attention& attention, Index rows, Byte* memory) {
    const auto take = [&](Index height, Index width) {
      const Values taken{memory == nullptr ? nullptr : memory + bytes, padded_bytes(width) | line_bytes};
      bytes += height * taken.row;
      return taken;
    };
    q = take(rows, attention.depth);
    scores = take(rows, attention.keys + total_lanes);  // a row's padding counts from its first key
    y = take(rows, attention.value_depth);
    if (!attention.mask.given()) return;
    values = take(attention.keys, attention.value_depth);
    mask = take(1, attention.keys).data;
    keys = reinterpret_cast<Key*>(take(1, attention.keys).data);
    listed = reinterpret_cast<Key*>(take(1, attention.keys).data);
  }
};

/// Rows that take their values in one product: `count` keys from `first` on, or else the listed ones.
struct Group {
  Range rows;
  Index first = 0, count = 0;
  bool listed = false;
};

/// Its rows run through the heads fastest, since those see the same keys.
class Block {
 public:
  Block(const Attention& attention, const Memory& work, Index sequence, Range heads, Range queries)
      : attention_(attention),
        work_(work),
        sequence_(sequence),
        heads_(heads),
        queries_(queries),
        rows_(heads.size() * queries.size()) {}

  void run() {
    const Index step = heads_.size();
    for (Index h = 0; h < step; ++h)
      load(row_of(attention_.q, h), queries_.size(), attention_.depth, {work_.q.at(h), step * work_.q.row});
    find_scores();
    fill(work_.y, 1, rows_ * work_.y.row / value_bytes);
    Group group;
    for (Index row = 0; row < rows_; ++row) add_row(row, group);
    take_values(group);
    for (Index row = 0; row < rows_; ++row)
      kernels_.adjust(work_.y.at(row), attention_.value_depth, 0, factors_[row], nullptr, nullptr);
    for (Index h = 0; h < step; ++h)
      store({work_.y.at(h), step * work_.y.row}, queries_.size(), attention_.value_depth, row_of(attention_.y, h));
    if (attention_.log_totals.given()) store_log_totals();
  }

 private:
  ElementView row_of(const Heads& heads, Index row) const {
    return heads.of(sequence_, heads_.begin + row % heads_.size()).from(queries_.begin + row / heads_.size(), 0);
  }
  ElementView shared(const Heads& heads) const { return heads.of(sequence_, heads_.begin / attention_.group); }

  /// Leaves a row's mask, as floats, in `mask`.
  Visible survey(Index row, Byte* mask) const {
    const Index end = std::clamp<Index>(attention_.past + queries_.begin + row / heads_.size() + 1, 0, attention_.keys);
    if (!attention_.mask.given()) return {{0, end}, end, 0};
    load(row_of(attention_.mask, row), 1, end, {mask, 0});
    fill(Values{mask, 0}.from(0, end), 1, std::min(attention_.keys - end, queries_.size()));  // others' scores go here
    return kernels_.survey(mask, end, is_integer(attention_.mask.first.type));
  }

  /// scores = scale Q K' + mask
  void find_scores() {
    Range span{attention_.keys, 0};
    for (Index row = 0; row < rows_; ++row) {
      const Visible& seen = seen_[row] = survey(row, work_.scores.at(row));
      if (seen.count > 0) span = {std::min(span.begin, seen.span.begin), std::max(span.end, seen.span.end)};
    }
    if (span.empty()) return;
    multiply(rows_, span.size(), attention_.depth, attention_.scale, work_.q,
             shared(attention_.k).from(span.begin, 0).transposed(), attention_.mask.given() ? 1 : 0,
             work_.scores.from(0, span.begin));
  }

  /// Moves the scores of the keys that a row sees together, and lists those keys.
  void close_gaps(Index row) const {
    const Visible seen = survey(row, work_.mask);
    const auto* mask = reinterpret_cast<const float*>(work_.mask);
    auto* scores = reinterpret_cast<float*>(work_.scores.at(row));
    for (Index key = seen.span.begin, count = 0; key < seen.span.end; ++key) {
      scores[seen.span.begin + count] = scores[key];
      work_.keys[count] = static_cast<Key>(key);
      count += mask[key] <= seen.hidden ? 0 : 1;
    }
  }

  /// Turns a row's scores into weights. It joins the group, or else starts the next.
  void add_row(Index row, Group& group) {
    const Visible& seen = seen_[row];
    const bool listed = seen.count < seen.span.size();
    if (listed) close_gaps(row);
    Totals totals{};
    Byte* scores = work_.scores.at(row, seen.span.begin);
    greatest_[row] = kernels_.weigh(scores, seen.count, scores, totals);
    const double total = sum_of(totals);
    totals_[row] = static_cast<float>(total);
    factors_[row] = seen.count == 0 ? 0 : static_cast<float>(1 / total);

    const Index common = std::min(seen.count, group.count);
    if (common == 0 || seen.span.begin != group.first || listed != group.listed ||
        (listed && !std::equal(work_.keys, work_.keys + common, work_.listed))) {
      take_values(group);
      group = {{row, row}, seen.span.begin, 0, listed};
    }
    if (listed && seen.count > group.count) std::swap(work_.keys, work_.listed);
    group.count = std::max(group.count, seen.count);
    group.rows.end = row + 1;
  }

  ElementView gather_values(std::span<const Key> keys) const {
    for (std::size_t begin = 0, end = 1; begin < keys.size(); begin = end++) {
      while (end < keys.size() && keys[end] == keys[end - 1] + 1) ++end;
      load(shared(attention_.v).from(keys[begin], 0), static_cast<Index>(end - begin), attention_.value_depth,
           work_.values.from(static_cast<Index>(begin), 0));
    }
    return view_of(work_.values);
  }

  /// y = weights V
  void take_values(const Group& group) const {
    if (group.count == 0) return;
    const ElementView v = group.listed ? gather_values({work_.listed, work_.listed + group.count})
                                       : shared(attention_.v).from(group.first, 0);
    const auto product = [&](Range rows, Index count) {
      multiply(rows.size(), attention_.value_depth, count, 1, work_.scores.from(rows.begin, group.first), v, 0,
               work_.y.from(rows.begin, 0));
    };
    for (Index row = group.rows.begin; row < group.rows.end; ++row)
      fill(work_.scores.from(row, group.first + seen_[row].count), 1, group.count - seen_[row].count);
    product(group.rows, group.count);
    // Those zeros change nothing, unless a key that a row does not see has Inf or NaN among its values.
    if (std::isfinite(
            narrow_kernels().largest(work_.y.at(group.rows.begin), group.rows.size() * work_.y.row / value_bytes, 0)))
      return;
    for (const Range row : split(group.rows, 1))
      if (seen_[row.begin].count < group.count) product(row, seen_[row.begin].count);
  }

  void store_log_totals() {
    kernels_.apply(Function::log, as_bytes(totals_), as_bytes(totals_), rows_);
    for (Index row = 0; row < rows_; ++row) totals_[row] += greatest_[row];
    for (Index h = 0; h < heads_.size(); ++h)
      store({as_bytes(totals_ + h), heads_.size() * value_bytes}, queries_.size(), 1, row_of(attention_.log_totals, h));
  }

  const RowKernels& kernels_ = narrow_kernels().rows;
  const Attention& attention_;
  Memory work_;
  Index sequence_;
  Range heads_, queries_;
  Index rows_;
  Visible seen_[most_rows];
  float greatest_[most_rows], totals_[most_rows], factors_[most_rows];
};

}  // namespace

bool attend(const Attention& attention) {
  const Index items = attention.sequences * attention.key_heads, item_rows = attention.queries * attention.group;
  if (items == 0 || item_rows == 0) return true;
  // As for a layer, a few rows take the time of four.
  const double cycles = static_cast<double>(items) * static_cast<double>(std::max<Index>(item_rows, 4)) *
                        static_cast<double>(attention.keys + total_lanes) *
                        static_cast<double>(attention.depth + attention.value_depth + 32) / 16;
  int threads = threads_for(cycles, attention.threads);

  const Index fitting = std::clamp(most_score_bytes / padded_bytes(attention.keys + 1), least_rows, most_rows);
  const Index rows = std::min(fitting, ceil_div(item_rows, ceil_div(threads, items)));
  const Index heads = even_piece(attention.group, rows), queries = even_piece(attention.queries, rows / heads);
  const Index head_blocks = ceil_div(attention.group, heads), query_blocks = ceil_div(attention.queries, queries);
  const Index tasks = items * head_blocks * query_blocks;
  threads = static_cast<int>(std::min<Index>(threads, tasks));

  const Index share = Memory(attention, heads * queries, nullptr).bytes;
  Index bytes = 0;
  if (__builtin_mul_overflow(share, threads, &bytes)) return false;
  const Workspace workspace(bytes);
  if (workspace.data() == nullptr) return false;
  parallel_for_members(tasks, threads, [&](Index task, int member) {
    const Index item = task / query_blocks / head_blocks, first_head = item % attention.key_heads * attention.group;
    const Range some = piece(attention.group, heads, task / query_blocks % head_blocks);
    // Under a causal mask the last queries take longest, so they go first.
    Block(attention, {attention, heads * queries, workspace.data() + member * share}, item / attention.key_heads,
          {first_head + some.begin, first_head + some.end},
          piece(attention.queries, queries, query_blocks - 1 - task % query_blocks))
        .run();
  });
  return true;
}

}  // namespace tilemul::internal
