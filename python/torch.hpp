// What tilemul/torch calls on PyTorch's tensors, and on PyTorch's threads. It has made the outputs, and the library
// checks the rest.
#pragma once

#include "batches.hpp"
#include "layers.hpp"
#include "openmp.hpp"

namespace tilemul::python {
namespace torch {

inline void attach(nb::handle tensor_type, const char* library) {
  const nb::object capsule = tensor_type.attr("__dlpack_c_exchange_api__");
  const auto* table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (table == nullptr) throw nb::python_error();
  if (table->major != 1 || table->describe == nullptr) throw std::runtime_error("this PyTorch has an unknown DLPack");
  OpenMp::find(library);
  torch_table = table;
  torch_tensor = reinterpret_cast<PyTypeObject*>(tensor_type.inc_ref().ptr());
}

inline void linear_unpacked(nb::handle x, nb::handle w, nb::handle bias, nb::handle y, int threads, int arithmetic) {
  const MatrixArgument raw_bias(bias);
  const tilemul_epilogue epilogue = {sizeof(epilogue), TILEMUL_IDENTITY, raw_bias, nullptr};
  const tilemul_options options = options_of(threads, arithmetic);
  call("linear", tilemul_linear_unpacked, MatrixArgument(x), MatrixArgument(w), &epilogue, MatrixArgument(y), &options);
}

inline void multiply(nb::handle left, nb::handle right, nb::handle result, int threads, int arithmetic) {
  const Array a(left), b(right), c(result);
  tilemul_options options = options_of(threads, arithmetic);
  rule_out_fast_mode(options, a, b);
  released("matmul", [&] {
    for_each_batch(a, b, c, true, [&](Index count, const auto& x, const auto& y, const auto& z) {
      detail::check(tilemul_gemm_batch(count, one_for(c.type()), &x, &y, &zero, &z, &options));
    });
  });
}

/// A stack of products into float32, in which each row's runs count from its start. A has only zeros before that, which
/// still meet B: it may hold NaN.
inline void multiply_from(nb::handle left, nb::handle right, const nb::ndarray<const Index, nb::ndim<2>>& starts,
                          nb::handle result, int threads) {
  const Array a(left), b(right), c(result);
  const tilemul_options options = options_of(threads, TILEMUL_PORTABLE);
  const auto block = [](const Array& array, Index item, Index row, Index rows, Index column, Index columns) {
    const Index first = item * array.stride(2) + row * array.stride(1) + column * array.stride(0);
    return tilemul_strided(array.type(), array.data(first), rows, columns, array.stride(1), array.stride(0));
  };
  released("bmm", [&] {
    for (Index item = 0; item < c.size(2); ++item)
      for (Index row = 0, end = 1; row < c.size(1); row = end++) {
        const Index start = starts(item, row);
        while (end < c.size(1) && starts(item, end) == start) ++end;
        const tilemul_matrix z = block(c, item, row, end - row, 0, c.size(0));
        const auto add = [&](Index from, Index to, const void* beta) {
          const tilemul_matrix x = block(a, item, row, end - row, from, to - from);
          const tilemul_matrix y = block(b, item, from, to - from, 0, b.size(0));
          detail::check(tilemul_gemm(&single_one, &x, &y, beta, &z, &options));
        };
        add(0, start, &zero);
        add(start, a.size(0), &single_one);
      }
  });
}

/// X and Y have the same strides, which leave no gap.
inline void apply(int function, nb::handle x, nb::handle y, int threads) {
  const auto flat = [](const Array& array) {
    return tilemul_strided(array.type(), array.data(), 1, array.count(), 0, 1);
  };
  const tilemul_matrix from = flat(Array(x)), to = flat(Array(y));
  const tilemul_options options = options_of(threads);
  call("apply", tilemul_apply, function, &from, &to, &options);
}

inline void reduce(int reduction, nb::handle x, nb::handle y, int threads) {
  const Array sums(y);
  const tilemul_matrix column = tilemul_strided(sums.type(), sums.data(), sums.count(), 1, 1, 1);
  const tilemul_options options = options_of(threads);
  call("reduce", tilemul_reduce, reduction, MatrixArgument(x), &column, &options);
}

inline void softmax(bool logarithmic, nb::handle x, nb::handle y, int threads) {
  const tilemul_options options = options_of(threads);
  call("softmax", logarithmic ? tilemul_log_softmax : tilemul_softmax, MatrixArgument(x), MatrixArgument(y), &options);
}

inline void layer_norm(nb::handle x, nb::handle gains, nb::handle biases, double epsilon, nb::handle y,
                       nb::handle means, nb::handle factors, int threads) {
  const MatrixArgument parts[] = {MatrixArgument(gains), MatrixArgument(biases), MatrixArgument(means),
                                  MatrixArgument(factors)};
  const tilemul_normalising how = {sizeof(how), epsilon, parts[0], parts[1], parts[2], parts[3]};
  const tilemul_options options = options_of(threads);
  call("layer_norm", tilemul_layer_norm, MatrixArgument(x), &how, MatrixArgument(y), &options);
}

template <auto function, class... Arguments>
auto on_team(Arguments... arguments) {
  const OpenMp team;
  return function(arguments...);
}

/// Any argument may be None.
template <auto function, class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (* /*signature*/)(Arguments...)) {
  module.def(name, entry(on_team<function, Arguments...>), (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}
template <auto function>
void define(nb::module_& module, const char* name) {
  define<function>(module, name, function);
}

}  // namespace torch

inline void define_torch(nb::module_ module) {
  using torch::define;
  module.def("attach", entry(torch::attach));
  module.def("limit_team", entry(OpenMp::limit));
  define<pack>(module, "pack");
  define<linear>(module, "linear");
  define<conv2d>(module, "conv2d");
  define<attention>(module, "attention");
  define<torch::linear_unpacked>(module, "linear_unpacked");
  define<torch::multiply>(module, "multiply");
  define<torch::multiply_from>(module, "multiply_from");
  define<torch::apply>(module, "apply");
  define<torch::reduce>(module, "reduce");
  define<torch::softmax>(module, "softmax");
  define<torch::layer_norm>(module, "layer_norm");
}

}  // namespace tilemul::python
