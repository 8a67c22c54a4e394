#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace tilemul::test {
namespace {

std::string text(const auto&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

Array matrix(Random& random, int32_t type, Index rows, Index columns, Values values = Values::ordinary) {
  return Array::input(random, type, {rows, columns, 1, 1}, source_of(random, type, values));
}

/// An integer input gets a zero point half of the time.
Array shifted(Random& random, Array array, Values values = Values::ordinary) {
  if (format_of(array.matrix.type).is_integer() && random.one_in(2))
    array.matrix.zero_point = source_of(random, array.matrix.type, values)();
  return array;
}

Table centred(const Array& array) {
  return format_of(array.matrix.type).is_integer() ? array.read().plus(-array.matrix.zero_point) : array.read();
}

template <class Scalar>
Trial product(const Array& a, const Array& b, const Array& c, Scalar alpha, Scalar beta, const Table& expected,
              tilemul_arithmetic arithmetic) {
  return {
      text("gemm: A ", a.describe(), ", B ", b.describe(), ", C ", c.describe(), ", alpha ", alpha, ", beta ", beta), c,
      expected, arithmetic, [=](const tilemul_options* options) {
        return tilemul_gemm(&alpha, &a.matrix, &b.matrix, &beta, &c.matrix, options);
      }};
}

Packed owned(tilemul_status status, tilemul_weights* const& packed) {
  if (status != TILEMUL_OK) throw std::runtime_error(tilemul_last_error());
  return {{packed, tilemul_weights_destroy}};
}

/// What floats become when they are packed.
Packed with_reference(Packed weights, const Table& w, int32_t type, Index group) {
  if (format_of(type).is_integer()) weights.integers = quantise(w, type, group);
  weights.values = format_of(type).is_integer() ? weights.integers.values() : w.rounded(type);
  return weights;
}

/// Of outputs [first, first + count).
Table layer_product(const Table& x, int32_t x_type, const Packed& w, tilemul_arithmetic arithmetic, Index first,
                    Index count) {
  const auto part = [&](const Table& table) { return table.block(first, 0, count, table.columns); };
  const auto& [group, q, scales, zeros] = w.integers;
  const bool integers = format_of(x_type).is_integer();
  if (!integers && arithmetic != TILEMUL_INT8_ACTIVATIONS) return float_product(x, part(w.values));
  return quantised_product(x, integers, {group, part(q), part(scales), part(zeros)});
}

/// An output, and what is fused into its writing.
struct Ending {
  Ending(Random& random, const Shape& shape)
      : y(Array::output(random, random.pick(float_types), shape)),
        activation(random.one_in(2) ? 0 : random.between(TILEMUL_RELU, TILEMUL_SILU)) {
    if (random.one_in(2)) bias = matrix(random, random.pick(float_types), 1, shape[1]);
    const Source source = source_of(random, TILEMUL_FLOAT32);
    if (random.one_in(3)) {
      residual = Array::input(random, random.pick(float_types), shape, source);
    } else if (random.one_in(3)) {
      residual = y;
      y.fill(source);
    }
  }

  std::string describe() const {
    return text(", Y ", y.describe(), ", activation ", activation, ", bias ", bias.describe(), ", residual ",
                residual.matrix.data == y.matrix.data ? "Y" : residual.describe());
  }

  Array y, bias, residual;
  int32_t activation;
};

/// Each row of `table` holds `outer` x `inner` values; this exchanges the two axes.
Table exchanged(const Table& table, Index outer, Index inner) {
  Table result = table;
  for (Index i = 0; i < table.rows; ++i)
    for (Index j = 0; j < table.columns; ++j) result(i, j % inner * outer + j / inner) = table(i, j);
  return result;
}

}  // namespace

std::string Trial::check(int threads, const Around& around) const {
  const tilemul_options options = options_of(threads, arithmetic);
  set_current_spec(text(description, ", arithmetic ", arithmetic, ", ", threads, " threads"));
  tilemul_status status = TILEMUL_OK;
  const std::function<void()> run = [&] { status = call(&options); };
  std::string failure = output.difference(expected, [&] { around ? around(run) : run(); });
  if (status != TILEMUL_OK) failure = tilemul_last_error();
  return failure.empty() ? "" : text(current_spec(), "\n", failure);
}

Sizes random_sizes(Random& random) {
  const auto near = [&](std::initializer_list<Index> edges) {
    const Index edge = random.pick(edges);
    return std::max<Index>(1, edge + random.pick({0, 0, -1, 1, 3, -5}));
  };
  Sizes sizes = {near({1, 1, 2, 4, 6, 8, 12, 16, 32, 48, 100, 300}), near({1, 8, 16, 32, 48, 64, 80, 128, 300}),
                 near({1, 8, 32, 64, 96, 128, 256, 512, 768, 1024, 2048, 2304})};
  const double most = (random.one_in(8) ? 4e6 : 3e5) * std::clamp(effort(), 0.1, 1.0);
  while (static_cast<double>((sizes.rows + 8) * (sizes.outputs + 8) * sizes.inputs) > most) {
    Index& side = *random.pick({&sizes.rows, &sizes.outputs, &sizes.rows, &sizes.outputs, &sizes.inputs});
    side -= side / 3;
  }
  return sizes;
}

int rounds(int most) { return static_cast<int>(std::ceil(most * effort())); }

tilemul_options options_of(int threads, tilemul_arithmetic arithmetic) {
  return {.size = sizeof(tilemul_options), .threads = threads, .arithmetic = arithmetic};
}

Trial integer_trial(Random& random, int32_t a_type, int32_t b_type, Sizes sizes, Values values) {
  const auto [m, n, k] = sizes;
  const Array a = shifted(random, matrix(random, a_type, m, k, values), values);
  const Array b = shifted(random, matrix(random, b_type, k, n, values), values);
  const Array c = Array::output(random, TILEMUL_INT32, {m, n, 1, 1});
  c.fill(source_of(random, TILEMUL_INT32, values));
  const auto alpha = random.pick<int32_t>({1, 1, 1, 1, -3, 0x7654321, INT32_MAX});
  const auto beta = random.pick<int32_t>({0, 0, 0, 1, -0x1234567, INT32_MIN});
  return product(a, b, c, alpha, beta, integer_product(centred(a), centred(b).transposed(), alpha, beta, c.read()),
                 TILEMUL_NATIVE);
}

Trial float_trial(Random& random, int32_t a_type, int32_t b_type, int32_t c_type, Sizes sizes, Values values,
                  tilemul_arithmetic arithmetic) {
  const auto [m, n, k] = sizes;
  const Array a = matrix(random, a_type, m, k, values);
  const Array b = matrix(random, b_type, k, n, values);
  const Array c = Array::output(random, c_type, {m, n, 1, 1});
  const bool exact = values == Values::zeros;
  const float alpha = random.pick({1.0F, 1.0F, exact ? -2 : -0.7F});
  const float beta = random.pick({0.0F, 0.0F, 1.0F, exact ? 0.5F : 1.3F});
  if (beta != 0) c.fill(source_of(random, c_type, values));
  const Table expected = float_product(a.read(), b.read().transposed(), alpha, beta, c.read());
  return product(a, b, c, alpha, beta, expected.rounded(c_type), arithmetic);
}

Packed Packed::pack(const Array& w, const tilemul_packing* packing) {
  tilemul_weights* packed = nullptr;
  return owned(tilemul_pack(&w.matrix, packing, nullptr, &packed), packed);
}

Packed Packed::pack_filters(const Array& filters, Index groups, const tilemul_packing* packing) {
  tilemul_weights* packed = nullptr;
  return owned(tilemul_pack_filters(&filters.tensor, groups, packing, nullptr, &packed), packed);
}

Packed Packed::random(Random& random, int32_t type, Index outputs, Index inputs, Index group) {
  tilemul_packing packing = {sizeof(packing), type, group};
  if (!format_of(type).is_integer() || random.one_in(2)) {
    const Array w = matrix(random, random.pick(float_types), outputs, inputs);
    set_current_spec(text("pack: ", w.describe(), " as ", format_of(type).name, " in groups of ", group));
    return with_reference(pack(w, &packing), w.read(), type, group);
  }
  // They may come in a wider type, as 4-bit ones must from NumPy.
  const Values values = random.pick({Values::ordinary, Values::special});
  const int32_t given = random.one_in(2) ? type : format_of(type).bits == 4 ? TILEMUL_INT8 : TILEMUL_INT16;
  Array w = Array::input(random, given, {outputs, inputs, 1, 1}, source_of(random, type, values));
  const Index groups = group == 0 ? 1 : (inputs + group - 1) / group;
  Array scales;
  Array zeros;
  if (!random.one_in(4)) scales = matrix(random, random.pick(float_types), outputs, groups);
  if (random.one_in(2)) {
    zeros = Array::input(random, given, {outputs, groups, 1, 1}, source_of(random, type, values));
  } else if (random.one_in(2)) {
    w.matrix.zero_point = source_of(random, type, values)();
  }
  packing.scales = scales.as_matrix();
  packing.zero_points = zeros.as_matrix();
  set_current_spec(text("pack: ", w.describe(), " as ", format_of(type).name, " in groups of ", group, ", scales ",
                        scales.describe(), ", zero points ", zeros.describe()));
  Packed weights = pack(w, &packing);
  const Table none{outputs, groups};
  weights.integers = {group == 0 ? inputs : group, w.read(), packing.scales != nullptr ? scales.read() : none.plus(1),
                      packing.zero_points != nullptr ? zeros.read() : none.plus(w.matrix.zero_point)};
  weights.values = weights.integers.values();
  return weights;
}

Index random_group(Random& random, int32_t type) {
  return format_of(type).is_integer() ? random.pick({0, 0, 32, 32, 64, 128, 256}) : 0;
}

Trial linear_trial(Random& random, int32_t w_type, int32_t x_type, Sizes sizes, tilemul_arithmetic arithmetic) {
  const auto [rows, outputs, inputs] = sizes;
  const Index group = format_of(x_type).is_integer() ? 0 : random_group(random, w_type);
  const Packed w = Packed::random(random, w_type, outputs, inputs, group);
  const std::string packing = current_spec();
  const auto values = random.pick(
      {Values::ordinary, Values::ordinary, Values::ordinary, Values::zeros, Values::underflow, Values::special});
  const Array x = shifted(random, matrix(random, x_type, rows, inputs, values));
  const Ending end(random, {rows, outputs, 1, 1});
  const Table c = layer_product(centred(x), x_type, w, arithmetic, 0, outputs);
  return {text(packing, "; linear: X ", x.describe(), end.describe()), end.y,
          finish(c, end.bias.read(), end.activation, end.residual.read()).rounded(end.y.matrix.type), arithmetic,
          [=](const tilemul_options* options) {
            const tilemul_epilogue epilogue = {sizeof(epilogue), end.activation, end.bias.as_matrix(),
                                               end.residual.as_matrix()};
            return tilemul_linear(&x.matrix, w.get(), &epilogue, &end.y.matrix, options);
          }};
}

Trial convolution_trial(Random& random, int32_t w_type, tilemul_arithmetic arithmetic) {
  const Index groups = random.pick({1, 1, 1, 1, 2, 3, 17, 16, 48});
  const Index channels = groups > 3 ? 1 : random.pick({1, 3, 8, 16, 33, 64, 130}) / groups + (groups > 1 ? 1 : 0);
  const Index outputs = groups > 3 ? random.between(1, 2) : random.pick({1, 5, 16, 17, 70}) / groups + 1;
  const Index images = random.pick({1, 1, 2, 3});
  tilemul_convolution convolution = {sizeof(convolution)};
  auto& [size, activation, stride, padding, dilation, bias, residual] = convolution;
  Index taps[2], in[2], out[2];
  for (int axis = 0; axis < 2; ++axis) {
    taps[axis] = random.pick<Index>({1, 1, 2, 3, 3, channels < 10 ? 7 : 3});
    stride[axis] = random.pick({1, 1, 2, 3});
    dilation[axis] = random.pick({1, 1, 1, 2, 3});
    padding[axis] = random.pick<Index>({0, taps[axis] / 2, random.between(0, 4)});
    const Index span = dilation[axis] * (taps[axis] - 1) + 1;
    in[axis] = std::max<Index>(span - 2 * padding[axis], 1) + random.between(0, effort() < 0.2 ? 3 : 4 + 14 * axis);
    out[axis] = (in[axis] + 2 * padding[axis] - span) / stride[axis] + 1;
  }
  const Index window = taps[0] * taps[1];
  const Index pixels = out[0] * out[1];
  const Index all_outputs = groups * outputs;

  const Array filters = Array::input(random, random.pick(float_types), {all_outputs, channels, taps[0], taps[1]},
                                     source_of(random, TILEMUL_FLOAT32));
  const tilemul_packing packing = {sizeof(packing), w_type, random_group(random, w_type)};
  const Packed w = with_reference(Packed::pack_filters(filters, groups, &packing),
                                  exchanged(filters.read(), channels, window), w_type, packing.group_size);
  const int32_t x_type = random.pick(float_types);
  const Array x = Array::input(random, x_type, {images, groups * channels, in[0], in[1]},
                               source_of(random, x_type, random.one_in(6) ? Values::special : Values::ordinary));
  const Ending end(random, {images, all_outputs, out[0], out[1]});

  const Table image = x.read();
  Table c{images * pixels, all_outputs};
  for (Index g = 0; g < groups; ++g) {
    Table patches{c.rows, window * channels};
    for (Index i = 0; i < patches.rows; ++i)
      for (Index tap = 0; tap < window; ++tap) {
        const Index row = i % pixels / out[1] * stride[0] + tap / taps[1] * dilation[0] - padding[0];
        const Index column = i % out[1] * stride[1] + tap % taps[1] * dilation[1] - padding[1];
        if (row < 0 || row >= in[0] || column < 0 || column >= in[1]) continue;
        for (Index p = 0; p < channels; ++p)
          patches(i, tap * channels + p) = image(i / pixels, ((g * channels + p) * in[0] + row) * in[1] + column);
      }
    const Table sums = layer_product(patches, x_type, w, arithmetic, g * outputs, outputs);
    for (Index i = 0; i < c.rows; ++i)
      for (Index j = 0; j < outputs; ++j) c(i, g * outputs + j) = sums(i, j);
  }
  const Table added = {c.rows, c.columns, exchanged(end.residual.read(), all_outputs, pixels).values};
  const Table y = {images, pixels * all_outputs, finish(c, end.bias.read(), end.activation, added).values};

  return {text("conv2d: X ", x.describe(), ", filters ", filters.describe(), " as ", format_of(w_type).name, '/',
               packing.group_size, ", ", groups, " groups, stride ", stride[0], ' ', stride[1], ", padding ",
               padding[0], ' ', padding[1], ", dilation ", dilation[0], ' ', dilation[1], end.describe()),
          end.y, exchanged(y, pixels, all_outputs).rounded(end.y.matrix.type), arithmetic,
          [=](const tilemul_options* options) {
            tilemul_convolution whole = convolution;
            whole.activation = end.activation;
            whole.bias = end.bias.as_matrix();
            whole.residual = end.residual.as_tensor();
            return tilemul_conv2d(&x.tensor, w.get(), &whole, &end.y.tensor, options);
          }};
}

Trial random_trial(Random& random) {
  const Sizes sizes = random_sizes(random);
  const std::array floats = {random.pick(float_types), random.pick(float_types), random.pick(float_types)};
  const std::array integers = {random.pick(integer_types), random.pick(integer_types), random.pick(quantised_types)};
  const int32_t w_type = random.pick({floats[0], integers[2], integers[2]});
  const bool quantises = w_type == integers[2] && random.one_in(2);
  const auto arithmetic = quantises ? TILEMUL_INT8_ACTIVATIONS : TILEMUL_PORTABLE;
  switch (random.between(0, 3)) {
    case 0: return integer_trial(random, integers[0], integers[1], sizes);
    case 1: return float_trial(random, floats[0], floats[1], floats[2], sizes, Values::ordinary);
    case 2: return linear_trial(random, w_type, floats[1], sizes, arithmetic);
    default: return convolution_trial(random, w_type, arithmetic);
  }
}

}  // namespace tilemul::test
