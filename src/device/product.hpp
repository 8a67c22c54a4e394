// A batch of products as the device runtime sees it: of any types, with an epilogue, in host memory or in buffers.
#pragma once

#include <array>
#include <optional>

#include "core/problem.hpp"
#include "core/public.hpp"
#include "cpu/layers/layer.hpp"
#include "device/copy.hpp"
#include "device/error.hpp"
#include "plugin/plugin.h"

namespace tilemul::internal::device {

class Buffer;

/// Part of a batch of matrices.
struct Box {
  Range items, rows, columns;

  bool empty() const { return items.empty() || rows.empty() || columns.empty(); }
};

struct Operand {
  std::optional<Type> type;  // of a byte or more; none if there is no such operand
  View view{};               // for a buffer, of its home
  Batch::Operand batch{};
  int zero_point = 0;
  Buffer* buffer = nullptr;

  Index element() const { return type ? traits(*type).bits / 8 : 0; }
  bool repeats() const { return batch.list == nullptr && batch.stride == 0; }

  /// From the corner of a box, in its first item or a later one.
  View from(const Box& box, Index item = 0) const {
    View whole = view;
    whole.data = batch.at(view.data, box.items.begin + item);
    return whole.from(box.rows.begin, box.columns.begin);
  }

  /// As a plug-in takes it, where the first element lies `offset` bytes into `memory`.
  tilemul_plugin_matrix in(void* memory, Index offset) const;

  /// Makes a box of a buffer valid on the host.
  bool fetch(const Box& box, Error& error) const;
};

/// C = activation(alpha A B + beta C + bias) + residual, where k is 0 if alpha is. All views are general, but a lone
/// plain product in host memory may have one triangle of C.
struct Product {
  Index m = 0, n = 0, k = 0, count = 1;
  Scalar alpha, beta;
  Operand a, b, c, bias{}, residual{};
  Activation activation = Activation::identity;
  Arithmetic arithmetic = Arithmetic::native;  // tf32 only for float32 inputs
  int threads = 0;

  Box whole() const { return {{0, count}, {0, m}, {0, n}}; }
  double flops() const;
  bool uses_buffers() const;

  /// Whether the residual is C, element for element.
  bool adds_to_itself() const;

  /// Calls `visit(name, operand, rows, columns)` for each operand that is read, but for C.
  template <class Visit>
  void for_each_input(const Visit& visit) {
    if (whole().empty()) return;
    if (k > 0) visit("A", a, m, k), visit("B", b, k, n);
    if (bias.type) visit("bias", bias, 1, n);
    if (residual.type && !adds_to_itself()) visit("residual", residual, m, n);
  }

  /// Whether C holds all that the next run needs, so that k may be cut between runs.
  bool is_plain() const;

  /// Whether every device gives the same bits.
  bool is_portable() const;

  /// Part of one item of a plain product.
  Problem problem(const Box& box, Index item = 0) const;

  /// For a plug-in, but for the matrices.
  tilemul_plugin_product scalars() const;
};

Product product_of(const Problem& problem, const Batch& batch);

/// The CPU takes a triangle only in a square. So this cuts any block of one into such a square, the general block
/// beside it, and the one below. Some may be empty.
std::array<Problem, 3> stored_parts(const Problem& problem);

bool multiply_on_cpu(const Product& product, const Box& box, Error& error);

/// See tilemul_plugin_host.
tilemul_plugin_status reference(const tilemul_plugin_product* product);

}  // namespace tilemul::internal::device
