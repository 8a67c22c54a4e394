// The C API's plans.
#include <cstring>
#include <new>

#include "api/devices.hpp"
#include "api/products.hpp"
#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/prepared.hpp"
#include "device/share.hpp"

using namespace tilemul::internal;
using namespace tilemul::internal::api;
using namespace tilemul::internal::cpu;

struct tilemul_plan {
  tilemul_plan(const Gemm& checked, Index items)
      : single(items == 1 && checked.problem.multiplies() && !tracing() && !checked.route.diverts() &&
               !checked.scheme.saves()),
        a(extent(checked.a, 1)),
        b(extent(checked.b, 1)),
        c(extent(checked.c, 1)),
        prepared(checked.problem, items),
        gemm(checked),
        count(items) {
    if (gemm.route.devices != nullptr) gemm.route.devices = devices = strdup(gemm.route.devices);
  }
  tilemul_plan(const tilemul_plan&) = delete;
  tilemul_plan& operator=(const tilemul_plan&) = delete;
  ~tilemul_plan() { std::free(devices); }

  bool single;  // one product, which reads its inputs and is not traced, diverted or fast
  Range a, b, c;
  Prepared prepared;
  Gemm gemm;
  Index count;
  char* devices = nullptr;  // the route's own copy
};

namespace {

[[gnu::noinline]] tilemul_status run_checked(const tilemul_plan* plan, const void* a, const void* b, void* c) {
  if (plan == nullptr) return fail(TILEMUL_INVALID_ARGUMENT, "plan_run: plan is null");
  Checker check("plan_run", plan->count);
  Gemm gemm = plan->gemm;
  gemm.a.view.data = as_bytes(a);
  gemm.b.view.data = as_bytes(b);
  gemm.c.view.data = as_bytes(c);
  return run_gemm(check, gemm, plan->count, [&](const Problem& problem) {
    plan->prepared.run(batch_of(gemm, plan->count), problem.a.data, problem.b.data, c);
  });
}

/// The cycles of the cost model in a second, and the bandwidths in them, for one of the roofline's threads.
double calibrate(const tilemul_roofline& roofline, Type type, Bandwidths& bandwidths) {
  const double threads = std::max(roofline.threads, 1);
  const double flops = (is_single(type) ? roofline.float32_flops : roofline.float64_flops) / threads;
  const double hertz = flops / (2 * rates::pipes * tile_kernels(real_of(type)).lanes);
  bandwidths = {roofline.l2_bandwidth / threads / hertz, roofline.l3_bandwidth / threads / hertz,
                roofline.memory_bandwidth / threads / hertz};
  return hertz;
}

}  // namespace

tilemul_status tilemul_plan_create(int64_t count, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                                   const void* beta, const tilemul_matrix* c, const tilemul_options* options,
                                   tilemul_plan** plan) {
  Checker check("plan_create", count);
  const Gemm gemm = check_gemm(check, alpha, a, b, beta, c, options);
  if (!check.present("plan", plan)) return TILEMUL_INVALID_ARGUMENT;
  if (device::Error error; !device::is_open(product_of(gemm, gemm.problem, count), gemm.route, error))
    return status_of(check, error);
  std::unique_ptr<tilemul_plan> made(new (std::nothrow) tilemul_plan(gemm, count));
  if (!made || (made->devices == nullptr && gemm.route.devices != nullptr))
    return fail(TILEMUL_OUT_OF_MEMORY, "plan_create: no memory");
  *plan = made.release();
  return TILEMUL_OK;
}

tilemul_status tilemul_plan_run(const tilemul_plan* plan, const void* a, const void* b, void* c) {
  if (plan == nullptr || !plan->single || a == nullptr || b == nullptr || c == nullptr ||
      intersect(a, plan->a, c, plan->c) || intersect(b, plan->b, c, plan->c)) [[unlikely]]
    return run_checked(plan, a, b, c);
  plan->prepared.run_one(as_bytes(a), as_bytes(b), as_bytes(c));
  return TILEMUL_OK;
}

void tilemul_plan_destroy(tilemul_plan* plan) { delete plan; }

tilemul_status tilemul_plan_describe(const tilemul_plan* plan, const tilemul_roofline* roofline,
                                     tilemul_plan_info* info) {
  Checker check("plan_describe");
  if (check.sized("info", info) && roofline != nullptr && check.sized("roofline", roofline))
    check.require(std::min({roofline->float32_flops, roofline->float64_flops, roofline->l2_bandwidth,
                            roofline->l3_bandwidth, roofline->memory_bandwidth}) > 0,
                  "the roofline's rates must be positive");
  if (!check.present("plan", plan)) return TILEMUL_INVALID_ARGUMENT;

  const Problem& problem = plan->prepared.problem();
  const Plan& how = plan->prepared.plan();
  constexpr const char* paths[] = {"direct", "transposing", "streaming", "packed", "shallow"};
  constexpr const char* schedules[] = {"serial", "grid", "shared panels", "split k"};
  const int batch_threads = plan->prepared.batch_threads();
  *info = {};
  info->size = sizeof(*info);
  info->threads = how.threads * batch_threads;
  info->kernel = tile_kernels(problem.type).isa;
  info->path = !problem.multiplies() ? "scale" : how.small ? "small" : paths[static_cast<int>(how.path)];
  info->schedule = batch_threads > 1 ? "batch" : schedules[static_cast<int>(how.schedule)];
  if (!problem.multiplies()) return TILEMUL_OK;
  if (plan->gemm.scheme.saves()) info->path = "fast";
  info->transposed = how.transposed ? 1 : 0;
  info->packs_a = how.path == Path::packed ? 1 : 0;
  info->packs_b = how.packs_b ? 1 : 0;
  info->tile_rows = static_cast<int>(how.tile_rows);
  info->tile_columns = static_cast<int>(how.tile_columns);
  info->block_rows = how.block_rows;
  info->block_columns = how.block_columns;
  info->block_depth = how.block_depth;
  info->grid_rows = how.grid_rows;
  info->grid_columns = how.grid_columns;
  if (!how.small)
    info->scratch_bytes = info->threads * (block_bytes(how, problem.type) + sums_bytes(how, problem)) +
                          (how.schedule == Schedule::shared ? 2 : info->threads) * panel_bytes(how, problem.type);

  Bandwidths bandwidths;
  const double hertz = roofline != nullptr ? calibrate(*roofline, problem.type, bandwidths) : 3e9;
  const double in_turn = static_cast<double>(ceil_div(plan->count, batch_threads));
  info->compute_seconds = in_turn * how.cycles / (hertz * rates::sustained_share);
  info->memory_seconds = in_turn * memory_cycles(problem, caches(), how.threads, bandwidths) / hertz;
  info->predicted_seconds = overlapped(info->compute_seconds, info->memory_seconds);
  info->memory_bound = info->memory_seconds > info->compute_seconds ? 1 : 0;
  return TILEMUL_OK;
}

tilemul_status tilemul_plan_share(const tilemul_plan* plan, int index, tilemul_share* share) {
  Checker check("plan_share");
  check.sized("share", share);
  check.not_negative("index", index);
  if (!check.present("plan", plan)) return TILEMUL_INVALID_ARGUMENT;
  device::Split split;
  if (device::Error error;
      !device::split_of(product_of(plan->gemm, plan->gemm.problem, plan->count), plan->gemm.route, split, error))
    return status_of(check, error);
  *share = {};
  share->size = sizeof(*share);
  if (index >= split.count) return TILEMUL_OK;
  const auto& [place, box, rates, seconds] = split.shares[index];
  *share = {sizeof(*share),  device::name_of(place), box.items.begin,    box.items.size(), box.rows.begin,
            box.rows.size(), box.columns.begin,      box.columns.size(), rates.flops,      rates.bandwidth,
            seconds};
  return TILEMUL_OK;
}
