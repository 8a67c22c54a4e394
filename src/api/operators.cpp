// The C API's attention, and its functions of rows.
#include "tilemul/operators.h"

#include <array>
#include <cmath>

#include "api/arrays.hpp"
#include "api/products.hpp"
#include "cpu/layers/attention.hpp"
#include "cpu/layers/rows.hpp"

using namespace tilemul::internal;
using namespace tilemul::internal::api;

namespace {

using Shape = std::array<Index, 4>;

constexpr Types masks{"uint8, float32, float16 or bfloat16",
                      {Type::uint8, Type::float32, Type::float16, Type::bfloat16}};

void require_apart(Checker& check, const char* name, const Array& output, std::initializer_list<Array> others) {
  if (check.ok())
    check.require(std::ranges::none_of(others, [&](const Array& other) { return other.meets(output); }),
                  "%s may share memory with another operand", name);
}

tilemul_status status_of(const Checker& check, bool had_memory) {
  return had_memory ? TILEMUL_OK : fail(TILEMUL_OUT_OF_MEMORY, "%s: no memory for the workspace", check.routine());
}

/// A tensor whose axes are sequences, heads, positions and depth.
struct HeadArray : Array {
  Shape shape() const { return {images.size, columns.size, lines.size, rows.size}; }

  /// An axis of one element repeats it.
  Heads heads() const {
    const auto step = [](Axis axis) { return axis.size == 1 ? 0 : axis.stride; };
    return {{type, empty() ? nullptr : data, step(lines), step(rows)}, step(images), step(columns)};
  }
};

void require_shape(Checker& check, const char* name, const HeadArray& array, const Shape& needed,
                   bool repeats = false) {
  const Shape has = array.shape();
  check.require(std::ranges::equal(has, needed, [&](Index a, Index b) { return a == b || (repeats && a == 1); }),
                "%s is %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64 ", but must be %" PRId64 " x %" PRId64
                " x %" PRId64 " x %" PRId64 "%s",
                name, has[0], has[1], has[2], has[3], needed[0], needed[1], needed[2], needed[3],
                repeats ? ", or 1 on any axis" : "");
}

struct RowOperands {
  Array x, y;
  RowJob job;
};

RowOperands check_rows(Checker& check, const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options,
                       bool reduces = false) {
  const Array in = check_matrix(check, "X", x, floats);
  check.data("X", in.data, !in.empty());
  const Array out = check_shaped(check, "Y", y, floats, in.rows.size, reduces ? 1 : in.columns.size, Use::written);
  if (!out.is(in)) require_apart(check, "Y", out, {in});
  return {in, out, {in.rows.size, in.columns.size, in.matrix(), out.matrix(), check.threads(options)}};
}

tilemul_status run_softmax(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options,
                           bool logarithmic) {
  Checker check(logarithmic ? "log_softmax" : "softmax");
  const RowOperands rows = check_rows(check, x, y, options);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  return status_of(check, rows.y.empty() || softmax(rows.job, logarithmic));
}

}  // namespace

tilemul_status tilemul_attention(const tilemul_tensor* q, const tilemul_tensor* k, const tilemul_tensor* v,
                                 const tilemul_attending* attending, const tilemul_tensor* y,
                                 const tilemul_options* options) {
  Checker check("attention");
  if (attending != nullptr && !check.sized("attending", attending)) return TILEMUL_INVALID_ARGUMENT;
  const tilemul_attending how = or_defaults(attending);
  const HeadArray query{check_tensor(check, "Q", q, floats)}, key{check_tensor(check, "K", k, floats)},
      value{check_tensor(check, "V", v, floats)}, out{check_tensor(check, "Y", y, floats, Use::written)};
  const auto [sequences, heads, queries, depth] = query.shape();
  const Index key_heads = key.shape()[1], keys = key.shape()[2], value_depth = value.shape()[3];
  require_shape(check, "K", key, {sequences, key_heads, keys, depth});
  require_shape(check, "V", value, {sequences, key_heads, keys, value_depth});
  require_shape(check, "Y", out, {sequences, heads, queries, value_depth});
  check.require(key_heads == 0 ? heads == 0 : heads % key_heads == 0,
                "Q has %" PRId64 " heads, which is no multiple of the %" PRId64 " of K", heads, key_heads);
  constexpr Index longest = Index{1} << 30, deepest = Index{1} << 24;
  check.require(keys <= longest && std::max(depth, value_depth) <= deepest,
                "there may be up to 2^30 keys, and a depth of up to 2^24");
  HeadArray mask, totals;
  if (how.mask != nullptr) {
    mask = {check_tensor(check, "mask", how.mask, masks)};
    require_shape(check, "mask", mask, {sequences, heads, queries, keys}, true);
  }
  if (how.log_totals != nullptr) {
    totals = {check_tensor(check, "log_totals", how.log_totals, floats, Use::written)};
    require_shape(check, "log_totals", totals, {sequences, heads, queries, 1});
  }
  require_apart(check, "Y", out, {query, key, value, mask, totals});
  require_apart(check, "log_totals", totals, {query, key, value, mask});
  const int threads = check.threads(options);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  if (out.empty() && totals.empty()) return TILEMUL_OK;

  const auto usual_scale = static_cast<float>(1 / std::sqrt(static_cast<double>(std::max<Index>(depth, 1))));
  const Trace traced = trace(check, {}, {queries, keys, depth + value_depth}, sequences * heads);
  return status_of(check, attend({.sequences = sequences,
                                  .key_heads = key_heads,
                                  .group = heads / key_heads,
                                  .queries = queries,
                                  .keys = keys,
                                  .depth = depth,
                                  .value_depth = value_depth,
                                  .q = query.heads(),
                                  .k = key.heads(),
                                  .v = value.heads(),
                                  .y = out.heads(),
                                  .mask = mask.heads(),
                                  .log_totals = totals.heads(),
                                  .past = how.causal != 0 ? std::clamp(how.past, -queries, keys) : keys,
                                  .scale = how.scale != nullptr ? *how.scale : usual_scale,
                                  .threads = threads}));
}

tilemul_status tilemul_apply(int32_t function, const tilemul_matrix* x, const tilemul_matrix* y,
                             const tilemul_options* options) {
  Checker check("apply");
  check.require((function >= TILEMUL_IDENTITY && function <= TILEMUL_SILU) ||
                    (function >= TILEMUL_EXP && function <= TILEMUL_COS),
                "function is %d, which is unknown", function);
  const RowOperands rows = check_rows(check, x, y, options);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  apply(static_cast<Function>(function), rows.job);
  return TILEMUL_OK;
}

tilemul_status tilemul_reduce(int32_t reduction, const tilemul_matrix* x, const tilemul_matrix* y,
                              const tilemul_options* options) {
  Checker check("reduce");
  check.require(reduction >= TILEMUL_SUM && reduction <= TILEMUL_EUCLIDEAN_NORM, "reduction is %d, which is unknown",
                reduction);
  const RowOperands rows = check_rows(check, x, y, options, true);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  reduce(static_cast<Reduction>(reduction), rows.job);
  return TILEMUL_OK;
}

tilemul_status tilemul_softmax(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options) {
  return run_softmax(x, y, options, false);
}

tilemul_status tilemul_log_softmax(const tilemul_matrix* x, const tilemul_matrix* y, const tilemul_options* options) {
  return run_softmax(x, y, options, true);
}

tilemul_status tilemul_layer_norm(const tilemul_matrix* x, const tilemul_normalising* normalising,
                                  const tilemul_matrix* y, const tilemul_options* options) {
  Checker check("layer_norm");
  if (!check.sized("normalising", normalising)) return TILEMUL_INVALID_ARGUMENT;
  const auto [in, out, job] = check_rows(check, x, y, options);
  const auto row = [&, columns = job.columns](const char* name, const tilemul_matrix* matrix) {
    return matrix == nullptr ? Array{} : check_shaped(check, name, matrix, floats, 1, columns);
  };
  const auto column = [&, rows = job.rows](const char* name, const tilemul_matrix* matrix) {
    return matrix == nullptr ? Array{} : check_shaped(check, name, matrix, floats, rows, 1, Use::written);
  };
  const Array gains = row("gains", normalising->gains), biases = row("biases", normalising->biases);
  const Array means = column("means", normalising->means), factors = column("factors", normalising->factors);
  require_apart(check, "Y", out, {gains, biases, means, factors});
  require_apart(check, "means", means, {in, gains, biases, factors});
  require_apart(check, "factors", factors, {in, gains, biases});
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  return status_of(
      check, normalise(job, {gains.matrix(), biases.matrix(), normalising->epsilon, means.matrix(), factors.matrix()}));
}
