#include "api/layers.hpp"

#include <cinttypes>
#include <cstring>
#include <memory>
#include <new>

#include "api/arrays.hpp"
#include "api/devices.hpp"
#include "api/products.hpp"
#include "api/weights.hpp"
#include "cpu/layers/patches.hpp"

namespace tilemul::internal::api {
namespace {

using enum Type;
constexpr Types results{"float32, float16, bfloat16 or int32", {float32, float16, bfloat16, int32}};
constexpr Types integers{"int16, int8, uint8, int4 or uint4 for an int32 output", {int16, int8, uint8, int4, uint4}};
constexpr Types activations{"float32, float16, bfloat16, int8 or uint8", {float32, float16, bfloat16, int8, uint8}};

void read_options(Checker& check, const tilemul_options* options, Layer& layer) {
  layer.threads = check.threads(options);
  if (!check.ok()) return;
  const Index arithmetic = or_defaults(options).arithmetic;
  check.require(arithmetic >= TILEMUL_NATIVE && arithmetic <= TILEMUL_FAST,
                "arithmetic is %" PRId64 ", which is unknown", arithmetic);
  layer.arithmetic = arithmetic == TILEMUL_FAST ? Arithmetic::native : static_cast<Arithmetic>(arithmetic);
}

tilemul_epilogue read_epilogue(Checker& check, const tilemul_epilogue* epilogue, const char* name, Type output) {
  if (epilogue != nullptr) check.sized("epilogue", epilogue);
  const tilemul_epilogue parts = or_defaults(epilogue);
  check.require(!is_integer(output) ||
                    (parts.bias == nullptr && parts.activation == TILEMUL_IDENTITY && parts.residual == nullptr),
                "%s is int32, which takes no epilogue", name);
  return parts;
}

/// Packed weights are in the CPU's order, so the environment's choice of devices and verification passes them by.
void require_cpu(Checker& check, const tilemul_options* options) {
  const bool diverted = check.route(options, false).diverts();
  check.require(!diverted || or_defaults(options).device == nullptr || std::strcmp(options->device, "auto") == 0,
                "layers run on the CPU; for a device, use tilemul_buffer_gemm");
}

void read_activation(Checker& check, int activation, Layer& layer) {
  check.require(activation >= TILEMUL_IDENTITY && activation <= TILEMUL_SILU, "activation is %d, which is unknown",
                activation);
  layer.activation = static_cast<Activation>(activation);
}

Array read_bias_and_activation(Checker& check, const tilemul_matrix* bias, int activation, Layer& layer) {
  read_activation(check, activation, layer);
  if (bias == nullptr) return {};
  const Array array = check_shaped(check, "bias", bias, floats, 1, layer.items * layer.outputs);
  layer.bias = array.in_groups(layer.outputs);
  return array;
}

/// An output that overlaps an input is computed elsewhere first.
tilemul_status run(const Checker& check, const Layer& layer, const Array& y, std::initializer_list<Array> inputs) {
  if (std::ranges::none_of(inputs, [&](const Array& input) { return input.meets(y); }))
    return multiply(layer), TILEMUL_OK;
  const Index row = layer.outputs;
  const Index line = layer.across.outputs * row;
  const Index item = layer.rows * row;
  const std::unique_ptr<Byte[]> memory(new (std::nothrow) Byte[layer.items * item * value_bytes]);
  if (!memory)
    return fail(TILEMUL_OUT_OF_MEMORY, "%s: no memory for an output that overlaps an input", check.routine());
  Layer aside = layer;
  aside.y = {{is_integer(y.type) ? int32 : float32, memory.get(), row, 1}, item, line, layer.down.outputs * line};
  multiply(aside);
  for (Index i = 0; i < layer.items; ++i)
    for_each_stretch(layer, {0, layer.rows}, layer.rows, [&](const Stretch& stretch) {
      store({memory.get() + (i * item + stretch.row * row) * value_bytes, row * value_bytes}, stretch.pixels.size(),
            row, stretch.in(layer.y, i, 0));
    });
  return TILEMUL_OK;
}

tilemul_status run_checked(const Checker& check, const Layer& layer, const Array& x, const Array& w, const Array& bias,
                           const Array& residual, const Array& y) {
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  const Trace traced = trace(
      check, {}, {layer.rows, layer.outputs, layer.packed != nullptr ? layer.packed->depth : layer.depth}, layer.items);
  return run(check, layer, y, {x, w, bias, residual.is(y) ? Array{} : residual});
}

/// Checks the rest of a linear layer, whose weights are set. `w` is empty if they are packed.
tilemul_status run_linear(Checker& check, Layer& layer, const Array& in, const Array& w,
                          const tilemul_epilogue* epilogue, const tilemul_matrix* y, const tilemul_options* options) {
  const Array out = check_shaped(check, "Y", y, results, in.rows.size, layer.outputs, Use::written);
  const tilemul_epilogue parts = read_epilogue(check, epilogue, "Y", out.type);
  const Array bias = read_bias_and_activation(check, parts.bias, parts.activation, layer);
  const Array residual = parts.residual == nullptr
                             ? Array{}
                             : check_shaped(check, "residual", parts.residual, floats, in.rows.size, layer.outputs);
  check.require(!is_integer(out.type) || (is_integer(in.type) && layer.packed != nullptr && !layer.packed->scaled),
                "Y is int32, which needs an X of int8 or uint8, and weights without scales");
  read_options(check, options, layer);
  require_cpu(check, options);
  layer.set_rows(in.rows.size);
  layer.x = in.batch();
  layer.y = out.batch();
  layer.residual = residual.batch();
  return run_checked(check, layer, in, w, bias, residual, out);
}

Layer layer_on(const Weights& weights) {
  Layer layer;
  layer.packed = &weights;
  layer.items = weights.items;
  layer.outputs = weights.outputs;
  layer.depth = weights.inputs();
  return layer;
}

Slide check_slide(Checker& check, const tilemul_convolution& convolution, int axis, Index inputs, Index taps) {
  const auto read = [&](const char* name, const std::int64_t* pair, Index least) {
    check.require(pair[axis] >= 0 && pair[axis] <= INT32_MAX, "%s[%d] is %" PRId64 ", but must be from 0 to 2^31 - 1",
                  name, axis, pair[axis]);
    return std::max(pair[axis], least);
  };
  Slide slide{inputs,
              0,
              taps,
              read("stride", convolution.stride, 1),
              read("padding", convolution.padding, 0),
              read("dilation", convolution.dilation, 1)};
  if (!check.ok()) return {};
  const Index padded = inputs + 2 * slide.padding;
  const char* along = axis == 0 ? "rows" : "columns";
  if (!check.require(padded > 0 && taps - 1 <= (padded - 1) / slide.dilation,
                     "X has %" PRId64 " %s with its padding, too few for %" PRId64
                     " of the filters at dilation %" PRId64,
                     padded, along, taps, slide.dilation))
    return {};
  slide.outputs = (padded - 1 - (taps - 1) * slide.dilation) / slide.stride + 1;
  return slide;
}

void require_output_shape(Checker& check, const char* name, const Array& array, Index images, const Layer& layer) {
  const Index channels = layer.items * layer.outputs;
  check.require(array.images.size == images && array.columns.size == channels &&
                    array.lines.size == layer.down.outputs && array.rows.size == layer.across.outputs,
                "%s is %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64 ", but must be %" PRId64 " x %" PRId64
                " x %" PRId64 " x %" PRId64,
                name, array.images.size, array.columns.size, array.lines.size, array.rows.size, images, channels,
                layer.down.outputs, layer.across.outputs);
}

}  // namespace

NarrowGemm check_narrow_gemm(Checker& check, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                             const void* beta, const tilemul_matrix* c, const tilemul_epilogue* epilogue,
                             const tilemul_options* options) {
  const Array out = check_matrix(check, "C", c, results, Use::written);
  const Array left = check_matrix(check, "A", a, is_integer(out.type) ? integers : floats);
  const Array right = check_matrix(check, "B", b, is_integer(out.type) ? integers : floats);
  const Index m = out.rows.size, n = out.columns.size, k = left.columns.size;
  check.product({left.rows.size, k}, {right.rows.size, right.columns.size}, {m, n});
  const auto scalar = [&](const char* name, const void* value) {
    if (!check.present(name, value)) return 0.0;
    return is_integer(out.type) ? *static_cast<const std::int32_t*>(value) : read_scalar(float32, value).re;
  };
  const double factor = scalar("alpha", alpha);
  Layer layer =
      layer_of(check.count(), m, n, k, factor, left.batch(), right.batch(), scalar("beta", beta), out.batch());
  read_options(check, options, layer);
  const tilemul_epilogue parts = read_epilogue(check, epilogue, "C", out.type);
  read_activation(check, parts.activation, layer);
  const auto addend = [&](const char* name, const tilemul_matrix* matrix, Index rows) {
    return matrix != nullptr ? check_size(check, name, check_matrix(check, name, matrix, floats), rows, n) : Array{};
  };
  return {left, right, out, addend("bias", parts.bias, 1), addend("residual", parts.residual, m), layer};
}

tilemul_status narrow_gemm(Checker& check, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b,
                           const void* beta, const tilemul_matrix* c, const tilemul_options* options) {
  const NarrowGemm gemm = check_narrow_gemm(check, alpha, a, b, beta, c, nullptr, options);
  const auto& [left, right, out, bias, residual, layer] = gemm;
  const Index m = out.rows.size, n = out.columns.size, k = left.columns.size;
  const device::Route route = check.route(options, false);
  const bool reads = !out.empty() && k > 0 && layer.alpha != 0;
  check.data("A", left.data, reads);
  check.data("B", right.data, reads);
  check.data("C", out.data, !out.empty());
  if (!check.ok()) return TILEMUL_INVALID_ARGUMENT;
  const auto flag = [](const Array& array) { return flag_of({nullptr, array.rows.stride, array.columns.stride}); };
  const Trace traced = trace(check, {flag(left), flag(right)}, {m, n, k}, check.count());
  if (route.diverts()) {
    const device::Product product = product_of(gemm);
    if (product.a.element() > 0 && product.b.element() > 0) return multiply_apart(check, product, route);
    if (device::Error error; !device::is_open(product, route, error)) return status_of(check, error);
  }
  return reads ? run(check, layer, out, {left, right}) : run(check, layer, out, {});
}

}  // namespace tilemul::internal::api

using namespace tilemul::internal;
using namespace tilemul::internal::api;

tilemul_status tilemul_linear(const tilemul_matrix* x, const tilemul_weights* weights, const tilemul_epilogue* epilogue,
                              const tilemul_matrix* y, const tilemul_options* options) {
  Checker check("linear");
  if (!check.present("weights", weights)) return TILEMUL_INVALID_ARGUMENT;
  check.require(weights->filter_groups() * weights->filter_rows * weights->filter_columns == 1,
                "the weights are filters, which only conv2d takes");
  Layer layer = layer_on(*weights);
  const Array in = check_matrix(check, "X", x, activations);
  check.require(in.columns.size == layer.depth, "X has %" PRId64 " columns, but the weights have %" PRId64 " inputs",
                in.columns.size, layer.depth);
  check.data("X", in.data, !in.empty());
  check.require(!is_integer(in.type) || (is_integer(weights->type) && weights->groups() == 1),
                "X is %s, which needs integer weights in one group", traits(in.type).name);
  return run_linear(check, layer, in, {}, epilogue, y, options);
}

tilemul_status tilemul_linear_unpacked(const tilemul_matrix* x, const tilemul_matrix* w,
                                       const tilemul_epilogue* epilogue, const tilemul_matrix* y,
                                       const tilemul_options* options) {
  Checker check("linear_unpacked");
  const Array weights = check_matrix(check, "W", w, floats);
  check.data("W", weights.data, !weights.empty());
  if (!check.sized("X", x)) return TILEMUL_INVALID_ARGUMENT;
  Layer layer;
  layer.outputs = weights.rows.size;
  layer.depth = weights.columns.size;
  layer.w = weights.batch();
  return run_linear(check, layer, check_shaped(check, "X", x, floats, x->rows, layer.depth), weights, epilogue, y,
                    options);
}

tilemul_status tilemul_conv2d(const tilemul_tensor* x, const tilemul_weights* filters,
                              const tilemul_convolution* convolution, const tilemul_tensor* y,
                              const tilemul_options* options) {
  Checker check("conv2d");
  if (!check.present("filters", filters)) return TILEMUL_INVALID_ARGUMENT;
  Layer layer = layer_on(*filters);
  const Index channels = layer.depth / (filters->filter_rows * filters->filter_columns);
  const Array in = check_tensor(check, "X", x, floats);
  check.require(in.columns.size == layer.items * channels, "X has %" PRId64 " channels, but the filters take %" PRId64,
                in.columns.size, layer.items * channels);
  if (convolution != nullptr) check.sized("convolution", convolution);
  const tilemul_convolution parts = or_defaults(convolution);
  layer.down = check_slide(check, parts, 0, in.lines.size, filters->filter_rows);
  layer.across = check_slide(check, parts, 1, in.rows.size, filters->filter_columns);
  const Array out = check_tensor(check, "Y", y, floats, Use::written);
  require_output_shape(check, "Y", out, in.images.size, layer);
  const Array bias = read_bias_and_activation(check, parts.bias, parts.activation, layer);
  const Array residual = parts.residual == nullptr ? Array{} : check_tensor(check, "residual", parts.residual, floats);
  if (parts.residual != nullptr) require_output_shape(check, "residual", residual, in.images.size, layer);
  read_options(check, options, layer);
  require_cpu(check, options);
  layer.rows = out.images.size * out.lines.size * out.rows.size;
  layer.x = in.in_groups(channels);
  layer.y = out.in_groups(layer.outputs);
  layer.residual = residual.in_groups(layer.outputs);
  return run_checked(check, layer, in, {}, bias, residual, out);
}
