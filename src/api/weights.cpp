#include "api/weights.hpp"

#include <bit>
#include <cinttypes>
#include <new>

#include "api/arrays.hpp"
#include "core/problem.hpp"
#include "cpu/layers/values.hpp"
#include "runtime/workspace.hpp"

using namespace tilemul::internal;
using namespace tilemul::internal::api;

namespace {

using enum Type;
constexpr Types sources{"float32, a 16-bit float or an integer",
                        {float32, float16, bfloat16, int32, int16, int8, uint8, int4, uint4}};
constexpr Types integers{"an integer", {int32, int16, int8, uint8, int4, uint4}};
constexpr Types formats{"float32, float16, bfloat16, int8, uint8, int4 or uint4",
                        {float32, float16, bfloat16, int8, uint8, int4, uint4}};

/// Reads how `given.w` is to be stored into the weights, whose sizes are set, and its scales into `given`.
void read_packing(Checker& check, const tilemul_packing* packing, Unpacked& given, Weights& weights) {
  if (packing != nullptr && !check.sized("packing", packing)) return;
  const tilemul_packing how = or_defaults(packing);
  const int type = how.type != 0 ? how.type : public_type(given.w.type);
  if (!formats.require(check, "packed weights", type)) return;
  weights.type = type_from(type);
  const TypeTraits& stored = traits(weights.type);
  const bool quantised = is_integer(given.w.type);
  const Index size = how.group_size;
  check.require(!quantised || is_integer(weights.type), "W is %s, but integers cannot be packed as %s",
                traits(given.w.type).name, stored.name);
  check.require(size == 0 || is_integer(weights.type), "group_size is %" PRId64 ", but %s weights have no groups", size,
                stored.name);
  check.require(size == 0 || size == weights.depth ||
                    (size >= least_group && size <= run_length && std::has_single_bit<std::uint64_t>(size)),
                "group_size is %" PRId64 ", but must be 32, 64, 128 or 256, or 0 for a whole row", size);
  check.require(quantised || (how.scales == nullptr && how.zero_points == nullptr),
                "%s is given, but W is not of integers", how.scales != nullptr ? "scales" : "zero_points");
  check.require(
      how.zero_points != nullptr || (given.w.zero_point >= stored.lowest && given.w.zero_point <= stored.highest),
      "the zero point of W is %d, which is out of range for %s", given.w.zero_point, stored.name);
  if (!check.ok()) return;
  weights.group_size = size < weights.depth ? size : 0;
  weights.scaled = !quantised || how.scales != nullptr;
  const Index rows = weights.items * weights.outputs;
  if (how.scales != nullptr)
    given.scales = check_shaped(check, "scales", how.scales, floats, rows, weights.groups()).matrix();
  if (how.zero_points != nullptr)
    given.zeros = check_shaped(check, "zero_points", how.zero_points, integers, rows, weights.groups()).matrix();
}

tilemul_status pack(Checker& check, Weights&& sized, const ElementView& w, const tilemul_packing* packing,
                    const tilemul_options* options, tilemul_weights** weights) {
  Unpacked given{w, {}, {}};
  read_packing(check, packing, given, sized);
  const int threads = check.threads(options);
  if (!check.present("weights", weights)) return TILEMUL_INVALID_ARGUMENT;
  std::unique_ptr<tilemul_weights> made(new (std::nothrow) tilemul_weights{std::move(sized)});
  if (!made || !made->allocate(given))
    return fail(TILEMUL_OUT_OF_MEMORY, "%s: no memory for the packed weights", check.routine());
  const BadValue bad = made->pack(given, threads);
  if (!check.require(bad.name == nullptr, "%s[%" PRId64 "][%" PRId64 "] is %.10g, which is out of range for %s weights",
                     bad.name, bad.row, bad.column, bad.value, traits(made->type).name))
    return TILEMUL_INVALID_ARGUMENT;
  *weights = made.release();
  return TILEMUL_OK;
}

}  // namespace

tilemul_status tilemul_pack(const tilemul_matrix* w, const tilemul_packing* packing, const tilemul_options* options,
                            tilemul_weights** weights) {
  Checker check("pack");
  const Array array = check_matrix(check, "W", w, sources);
  check.data("W", array.data, !array.empty());
  Weights sized;
  sized.outputs = array.rows.size;
  sized.depth = array.columns.size;
  return pack(check, std::move(sized), array.matrix(), packing, options, weights);
}

tilemul_status tilemul_pack_filters(const tilemul_tensor* filters, int64_t groups, const tilemul_packing* packing,
                                    const tilemul_options* options, tilemul_weights** weights) {
  Checker check("pack_filters");
  const Array array = check_tensor(check, "filters", filters, sources);
  const Index outputs = array.images.size;
  Weights sized;
  sized.items = std::max<Index>(groups, 1);
  sized.outputs = outputs / sized.items;
  sized.filter_rows = array.lines.size;
  sized.filter_columns = array.rows.size;
  sized.depth = array.lines.size * array.rows.size * array.columns.size;
  check.require(groups >= 0 && outputs % sized.items == 0 && sized.items <= std::max<Index>(outputs, 1),
                "groups is %" PRId64 ", which does not divide the %" PRId64 " outputs", groups, outputs);
  if (!check.require(sized.filter_rows > 0 && sized.filter_columns > 0,
                     "the filters are %" PRId64 " x %" PRId64 ", but cannot be empty", sized.filter_rows,
                     sized.filter_columns))
    return TILEMUL_INVALID_ARGUMENT;

  const Workspace plain(outputs * sized.depth * value_bytes);
  if (plain.data() == nullptr) return fail(TILEMUL_OUT_OF_MEMORY, "pack_filters: no memory to reorder the filters");
  const Index pixel_bytes = array.columns.size * value_bytes;
  // Where a filter's rows follow one another, its taps are all transposed at once.
  const Index lines = array.lines.stride == sized.filter_columns * array.rows.stride ? 1 : sized.filter_rows;
  const Index taps = sized.filter_rows / lines * sized.filter_columns;
  for (Index line = 0; line < outputs * lines && sized.depth > 0; ++line)
    load(array.in_groups(0).line(0, line / lines, line % lines), taps, array.columns.size,
         {plain.data() + line * taps * pixel_bytes, pixel_bytes});
  if (packing != nullptr && !check.sized("packing", packing)) return TILEMUL_INVALID_ARGUMENT;
  tilemul_packing how = or_defaults(packing);
  how.size = sizeof(how);
  if (how.type == 0) how.type = filters->type;
  if (sized.outputs == 1 && array.columns.size == 1 && outputs % sliver_outputs == 0 && sized.depth <= run_length &&
      !is_integer(type_from(how.type))) {
    sized.depthwise = true;
    sized.items = outputs / sliver_outputs;
    sized.outputs = sliver_outputs;
  }
  const ElementView w{is_integer(array.type) ? int32 : float32, plain.data(), sized.depth, 1};
  return pack(check, std::move(sized), w, &how, options, weights);
}

void tilemul_weights_destroy(tilemul_weights* weights) { delete weights; }

tilemul_status tilemul_weights_describe(const tilemul_weights* weights, tilemul_weights_info* info) {
  Checker check("weights_describe");
  check.sized("info", info);
  if (!check.present("weights", weights)) return TILEMUL_INVALID_ARGUMENT;
  *info = {sizeof(*info),           public_type(weights->type), weights->items * weights->outputs,
           weights->depth,          weights->group_size,        weights->filter_rows,
           weights->filter_columns, weights->filter_groups(),   weights->bytes};
  return TILEMUL_OK;
}

tilemul_status tilemul_unpack(const tilemul_weights* weights, const tilemul_matrix* w) {
  Checker check("unpack");
  if (!check.present("weights", weights)) return TILEMUL_INVALID_ARGUMENT;
  const Array array =
      check_shaped(check, "W", w, floats, weights->items * weights->outputs, weights->depth, Use::written);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  weights->unpack({0, array.rows.size}, array.matrix());
  return TILEMUL_OK;
}

tilemul_status tilemul_unpack_rows(const tilemul_weights* weights, const int64_t* rows, const tilemul_matrix* w) {
  Checker check("unpack_rows");
  if (!check.present("weights", weights) || !check.sized("W", w)) return TILEMUL_INVALID_ARGUMENT;
  const Array array = check_shaped(check, "W", w, floats, w->rows, weights->depth, Use::written);
  const Index outputs = weights->items * weights->outputs;
  check.data("rows", rows, array.rows.size > 0);
  for (Index i = 0; i < array.rows.size && check.ok(); ++i)
    check.require(rows[i] >= 0 && rows[i] < outputs,
                  "rows[%" PRId64 "] is %" PRId64 ", but the weights have %" PRId64 " outputs", i, rows[i], outputs);
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  for (Index i = 0; i < array.rows.size; ++i) weights->unpack({rows[i], rows[i] + 1}, array.matrix().from(i, 0));
  return TILEMUL_OK;
}

tilemul_status tilemul_unpack_integers(const tilemul_weights* weights, const tilemul_matrix* w,
                                       const tilemul_matrix* scales, const tilemul_matrix* zero_points) {
  Checker check("unpack_integers");
  if (!check.present("weights", weights)) return TILEMUL_INVALID_ARGUMENT;
  check.require(is_integer(weights->type), "the weights are %s, and not integers", traits(weights->type).name);
  const auto output = [&](const char* name, const tilemul_matrix* matrix, Type type, Index columns) {
    const Types types{traits(type).name, {type}};
    return check_shaped(check, name, matrix, types, weights->items * weights->outputs, columns, Use::written).matrix();
  };
  const Unpacked to{output("W", w, int32, weights->depth), output("scales", scales, float32, weights->groups()),
                    output("zero_points", zero_points, int32, weights->groups())};
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  weights->unpack_integers(to);
  return TILEMUL_OK;
}
