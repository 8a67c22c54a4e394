#include "device/product.hpp"

#include <array>

#include "cpu/gemm/gemm.hpp"
#include "cpu/gemm/prepared.hpp"
#include "device/buffer.hpp"

namespace tilemul::internal::device {
namespace {

void multiply_plain(const Product& product, const Box& box) {
  if (!product.c.view.general()) {
    for (const Problem& part : stored_parts(product.problem(box))) cpu::gemm(part);
    return;
  }
  // A list holds the addresses of whole matrices, so the blocks of its items go one by one.
  const bool lists_blocks = product.c.batch.list != nullptr && box.rows.begin + box.columns.begin > 0;
  const Index group = lists_blocks ? 1 : box.items.size();
  const cpu::Prepared prepared(product.problem(box), group);
  for (const Range items : split(box.items, group)) {
    const Problem first = product.problem({items, box.rows, box.columns});
    const auto rest = [&](const Operand& operand) -> Batch::Operand {
      return {operand.batch.stride,
              operand.batch.list != nullptr && group > 1 ? operand.batch.list + items.begin : nullptr};
    };
    prepared.run({group, rest(product.a), rest(product.b), rest(product.c)}, first.a.data, first.b.data, first.c.data);
  }
}

void multiply_as_layer(const Product& product, const Box& box) {
  const auto [items, rows, columns] = box;
  const auto images = [](const Operand& operand, const Box& part) {
    if (!operand.type) return Images{};
    const tilemul_plugin_matrix whole = operand.in(nullptr, 0);
    const Index origin = part.items.begin * whole.batch_stride + part.rows.begin * whole.row_stride +
                         part.columns.begin * whole.column_stride;
    return Images{{*operand.type, operand.view.data, whole.row_stride, whole.column_stride, origin, operand.zero_point},
                  whole.batch_stride};
  };
  Layer layer = layer_of(items.size(), rows.size(), columns.size(), product.k, product.alpha.re,
                         images(product.a, {items, rows, {}}), images(product.b, {items, {}, columns}), product.beta.re,
                         images(product.c, box), product.bias.type || product.residual.type);
  layer.bias = images(product.bias, box);
  layer.residual = images(product.residual, box);
  layer.activation = product.activation;
  layer.arithmetic = product.arithmetic;
  layer.threads = product.threads;
  multiply(layer);
}

}  // namespace

tilemul_plugin_matrix Operand::in(void* memory, Index offset) const {
  return {memory,
          offset,
          view.row_stride / element(),
          view.column_stride / element(),
          batch.stride / element(),
          public_type(*type),
          view.conjugate ? 1 : 0,
          zero_point};
}

bool Operand::fetch(const Box& box, Error& error) const {
  return buffer == nullptr || buffer->fetch(nullptr, from(box), box.rows.size(), box.columns.size(), error);
}

double Product::flops() const {
  const auto real = [](Index size) { return static_cast<double>(size); };
  return (is_complex(*c.type) ? 4 : 1) * (c.view.general() ? 2 : 1) * real(count) * real(m) * real(n) * real(k);
}

bool Product::uses_buffers() const {
  return std::ranges::any_of(std::array{&a, &b, &c, &bias, &residual},
                             [](const Operand* operand) { return operand->buffer != nullptr; });
}

bool Product::adds_to_itself() const {
  return residual.type == c.type && residual.view.data == c.view.data &&
         (count < 2 || residual.batch.stride == c.batch.stride) &&
         (m < 2 || residual.view.row_stride == c.view.row_stride) &&
         (n < 2 || residual.view.column_stride == c.view.column_stride);
}

bool Product::is_plain() const {
  return !is_narrow(*c.type) && a.type == c.type && b.type == c.type && !bias.type && !residual.type &&
         activation == Activation::identity;
}

bool Product::is_portable() const {
  const auto is_half = [](const Operand& operand) {
    return operand.type == Type::float16 || operand.type == Type::bfloat16;
  };
  return arithmetic == Arithmetic::portable || (arithmetic != Arithmetic::tf32 && !is_half(a) && !is_half(b));
}

Problem Product::problem(const Box& box, Index item) const {
  const auto [items, rows, columns] = box;
  const View left = k > 0 ? a.from({items, rows, {}}, item) : View{};
  const View right = k > 0 ? b.from({items, {}, columns}, item) : View{};
  return {*c.type, rows.size(), columns.size(), k, alpha, beta, left, right, c.from(box, item), threads};
}

tilemul_plugin_product Product::scalars() const {
  return {m,
          n,
          k,
          count,
          {alpha.re, alpha.im},
          {beta.re, beta.im},
          a.in(nullptr, 0),
          b.in(nullptr, 0),
          {},
          {},
          {},
          static_cast<int>(activation),
          static_cast<int>(arithmetic)};
}

Product product_of(const Problem& problem, const Batch& batch) {
  const auto [type, m, n, k, alpha, beta, a, b, c, threads] = problem;
  Product product{
      m, n, alpha.is(0) ? 0 : k, batch.count, alpha, beta, {type, a, batch.a}, {type, b, batch.b}, {type, c, batch.c}};
  product.threads = threads;
  return product;
}

std::array<Problem, 3> stored_parts(const Problem& problem) {
  if (problem.c.general()) return {problem};
  const Problem lower = problem.c.lower ? problem : problem.transposed();
  const auto general = [](Problem part) {
    part.c.structure = Structure::general;
    return part;
  };
  const Index diagonal = lower.c.diagonal, top = std::clamp<Index>(-diagonal, 0, lower.m);
  const Range crossed{top, std::clamp(lower.n - diagonal, top, lower.m)};
  const Problem below = general(lower.block({crossed.end, lower.m}, {0, lower.n}));
  if (crossed.empty()) return {below};
  const Range square{crossed.begin + diagonal, crossed.end + diagonal};
  return {general(lower.block(crossed, {0, square.begin})), lower.block(crossed, square), below};
}

bool multiply_on_cpu(const Product& product, const Box& box, Error& error) {
  const auto [items, rows, columns] = box;
  const Range depth{0, product.k};
  if (!(product.a.fetch({items, rows, depth}, error) && product.b.fetch({items, depth, columns}, error) &&
        product.bias.fetch(box, error) && product.residual.fetch(box, error) &&
        (product.beta.is(0) || product.c.fetch(box, error))))
    return false;
  (product.is_plain() ? multiply_plain : multiply_as_layer)(product, box);
  if (product.c.buffer != nullptr) product.c.buffer->claim(nullptr, product.c.from(box), rows.size(), columns.size());
  return true;
}

tilemul_plugin_status reference(const tilemul_plugin_product* given) {
  const auto operand = [](const tilemul_plugin_matrix& matrix, bool needed) {
    if (matrix.memory == nullptr && !needed) return Operand{};
    Operand made{type_from(matrix.type)};
    const Index element = made.element();
    made.view = {matrix.memory != nullptr ? as_bytes(matrix.memory) + matrix.offset : nullptr,
                 matrix.row_stride * element, matrix.column_stride * element, matrix.conjugate != 0};
    made.batch.stride = matrix.batch_stride * element;
    made.zero_point = matrix.zero_point;
    return made;
  };
  const auto& [m, n, k, count, alpha, beta, a, b, c, bias, residual, activation, arithmetic] = *given;
  const Product product{m,
                        n,
                        k,
                        count,
                        {alpha[0], alpha[1]},
                        {beta[0], beta[1]},
                        operand(a, true),
                        operand(b, true),
                        operand(c, true),
                        operand(bias, false),
                        operand(residual, false),
                        static_cast<Activation>(activation),
                        Arithmetic::portable,
                        1};
  Error impossible;  // without buffers
  multiply_on_cpu(product, product.whole(), impossible);
  return TILEMUL_PLUGIN_OK;
}

}  // namespace tilemul::internal::device
