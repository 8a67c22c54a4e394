#include "explain.hpp"

#include <fmt/core.h>

#include "bench/operand.hpp"
#include "bench/peak.hpp"
#include "bench/timer.hpp"
#include "common/blas_type.hpp"
#include "common/units.hpp"
#include "json.hpp"
#include "ranks.hpp"
#include "tilemul/tilemul.hpp"

namespace tilemul::cli {
namespace {

constexpr double timing_seconds = 0.3;

template <class T>
Explanation measure(ExplainOptions product) {
  product.type = tilemul_type_name(type_of<T>);
  // A matrix stored by rows is the transpose of one stored by columns.
  const auto operand = [&](Index rows, Index columns, char flag) {
    return product.row_major ? Operand<T>(columns, rows, flag, {}) : Operand<T>(rows, columns, flag, {});
  };
  const auto view = [&](const Operand<T>& stored) {
    return product.row_major ? stored.view().transposed() : stored.view();
  };
  const Operand<T> a = operand(product.m, product.k, product.trans[0]);
  const Operand<T> b = operand(product.k, product.n, product.trans[1]);
  const Operand<T> c = operand(product.m, product.n, 'N');
  const Plan<T> plan(product.update ? -1 : 1, view(a), view(b), product.update ? 1 : 0, view(c), {product.threads});

  tilemul_roofline roofline = measure_roofline(plan.describe().threads);
  std::vector<tilemul_share> shares = plan.shares();
  if (shares.size() == 1 && shares[0].device == std::string("cpu")) shares.clear();
  const auto loop = [&](Index calls) {
    for (Index call = 0; call < calls; ++call) plan(a.data(), b.data(), c.data());
  };
  const double flops =
      (is_complex<T> ? 8 : 2) * static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  const double seconds = Timer().seconds_per_call(loop, timing_seconds);
  const char precision = sizeof(Real<T>) == sizeof(float) ? 's' : 'd';
  raise_peak(roofline, precision, flops / seconds);
  return {.product = product,
          .plan = plan.describe(&roofline),
          .roofline = roofline,
          .flops = flops,
          .peak_flops = peak_of(roofline, precision),
          .measured_seconds = seconds,
          .shares = shares};
}

const char* packed_operands(const tilemul_plan_info& plan) {
  if (plan.packs_a != 0) return plan.packs_b != 0 ? "both operands" : "the left operand";
  return plan.packs_b != 0 ? "the right operand" : "nothing";
}

void print(const Explanation& explanation) {
  const auto& [product, plan, roofline, flops, peak_flops, measured_seconds, shares] = explanation;
  fmt::print("product    {} x {} x {}, {}, {}, {}-major\n\n", product.m, product.n, product.k, product.type,
             product.trans, product.row_major ? "row" : "column");
  fmt::print("kernel     {}, tiles of {} x {}{}\n", plan.kernel, plan.tile_rows, plan.tile_columns,
             plan.transposed != 0 ? ", on the transposed product" : "");
  fmt::print("path       {}, blocks of {} x {} x {}\n", plan.path, plan.block_rows, plan.block_columns,
             plan.block_depth);
  fmt::print("packs      {}; {} of scratch\n", packed_operands(plan), bytes_text(plan.scratch_bytes));
  fmt::print("threads    {}: {}, on a grid of {} x {}\n\n", plan.threads, plan.schedule, plan.grid_rows,
             plan.grid_columns);
  fmt::print("roofline   {:.1f} GFLOP/s; {:.0f} GB/s from L2, {:.0f} from L3, {:.0f} from memory\n", 1e-9 * peak_flops,
             1e-9 * roofline.l2_bandwidth, 1e-9 * roofline.l3_bandwidth, 1e-9 * roofline.memory_bandwidth);
  fmt::print("bound      {}: {} of arithmetic, {} of moving operands\n", plan.memory_bound != 0 ? "memory" : "compute",
             duration_text(plan.compute_seconds), duration_text(plan.memory_seconds));
  double predicted = shares.empty() ? plan.predicted_seconds : 0;
  for (const tilemul_share& share : shares) {
    fmt::print("{:10} {} x {} at ({}, {}) in {}: {:.1f} GFLOP/s, {:.1f} GB/s\n", share.device, share.rows,
               share.columns, share.first_row, share.first_column, duration_text(share.predicted_seconds),
               1e-9 * share.flops, 1e-9 * share.bandwidth);
    predicted = std::max(predicted, share.predicted_seconds);
  }
  fmt::print("predicted  {} ({:+.0f}%)\n", duration_text(predicted), 100 * (predicted / measured_seconds - 1));
  fmt::print("measured   {}: {:.1f} GFLOP/s, {:.0f}% of the peak\n", duration_text(measured_seconds),
             1e-9 * flops / measured_seconds, 100 * flops / measured_seconds / peak_flops);
}

}  // namespace

int explain(const ExplainOptions& options) {
  if (options.cluster.ranks > 0) return explain_ranks(options);
  const Explanation explanation =
      with_blas_type(blas_type(options.type), [&]<class T>(T) { return measure<T>(options); });
  options.json ? fmt::print("{}\n", to_json(explanation)) : print(explanation);
  return 0;
}

}  // namespace tilemul::cli
