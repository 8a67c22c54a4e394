// Packed weights and the layers on them. tilemul/_layers.py has made the outputs, and the library checks the rest.
#pragma once

#include <nanobind/stl/array.h>

#include "arrays.hpp"
#include "entry.hpp"
#include "tilemul/operators.hpp"

namespace tilemul::python {

/// An array or None as the C API takes it: a matrix, a tensor, or null. The caller's reference keeps the memory.
template <class Raw>
class Argument {
 public:
  explicit Argument(nb::handle object, Index zero_point = 0) {
    if (object.is_none()) return;
    const Array array(object);
    if constexpr (std::same_as<Raw, tilemul_matrix>) {
      raw_ = array.rows(zero_point);
    } else {
      raw_ = {sizeof(raw_),
              array.type(),
              array.data(),
              {array.size(3), array.size(2), array.size(1), array.size(0)},
              {array.stride(3), array.stride(2), array.stride(1), array.stride(0)}};
    }
  }

  operator const Raw*() const { return raw_.size != 0 ? &raw_ : nullptr; }

 private:
  Raw raw_{};
};

using MatrixArgument = Argument<tilemul_matrix>;
using TensorArgument = Argument<tilemul_tensor>;

/// Calls a function of the C API without the GIL.
void call(const char* routine, auto function, const auto&... arguments) {
  released(routine, [&] { detail::check(function(arguments...)); });
}

/// For the types of the BLAS, that is all that the portable arithmetic does.
inline void rule_out_fast_mode(tilemul_options& options, const Array& a, const Array& b) {
  if (std::max(a.type(), b.type()) <= TILEMUL_COMPLEX128 && options.arithmetic != TILEMUL_TF32)
    options.arithmetic = TILEMUL_PORTABLE;
}

inline tilemul_options options_of(int threads, int arithmetic = 0) {
  return detail::raw(Options{.threads = threads, .arithmetic = static_cast<Arithmetic>(arithmetic)});
}

/// Four axes are filters.
inline Weights pack(nb::handle w, Index groups, int type, Index group_size, nb::handle scales, nb::handle zero_points,
                    int threads) {
  const MatrixArgument raw_scales(scales), raw_zero_points(zero_points);
  const tilemul_packing packing = {sizeof(packing), type, group_size, raw_scales, raw_zero_points};
  const tilemul_options options = options_of(threads);
  tilemul_weights* weights = nullptr;
  if (Array(w).axes() == 4) {
    call("pack", tilemul_pack_filters, TensorArgument(w), groups, &packing, &options, &weights);
  } else {
    call("pack", tilemul_pack, MatrixArgument(w), &packing, &options, &weights);
  }
  return Weights(weights);
}

inline void unpack(const Weights& weights, nb::handle w) {
  call("unpack", tilemul_unpack, weights.raw(), MatrixArgument(w));
}

inline void unpack_integers(const Weights& weights, nb::handle w, nb::handle scales, nb::handle zero_points) {
  call("unpack", tilemul_unpack_integers, weights.raw(), MatrixArgument(w), MatrixArgument(scales),
       MatrixArgument(zero_points));
}

inline void unpack_rows(const Weights& weights, const nb::ndarray<const std::int64_t, nb::c_contig>& rows,
                        nb::handle w) {
  const tilemul_matrix matrix = Array(w).rows();
  if (static_cast<Index>(rows.size()) != matrix.rows) throw nb::value_error("w does not have a row for each index");
  call("unpack", tilemul_unpack_rows, weights.raw(), rows.data(), &matrix);
}

inline void linear(nb::handle x, Index zero_point, const Weights& weights, nb::handle bias, int activation,
                   nb::handle residual, nb::handle y, int threads, int arithmetic) {
  const MatrixArgument raw_bias(bias), raw_residual(residual);
  const tilemul_epilogue epilogue = {sizeof(epilogue), activation, raw_bias, raw_residual};
  const tilemul_options options = options_of(threads, arithmetic);
  call("linear", tilemul_linear, MatrixArgument(x, zero_point), weights.raw(), &epilogue, MatrixArgument(y), &options);
}

inline void conv2d(nb::handle x, const Weights& filters, Pair stride, Pair padding, Pair dilation, nb::handle bias,
                   int activation, nb::handle residual, nb::handle y, int threads, int arithmetic) {
  const MatrixArgument raw_bias(bias);
  const TensorArgument raw_residual(residual);
  const tilemul_convolution convolution = {sizeof(convolution),
                                           activation,
                                           {stride[0], stride[1]},
                                           {padding[0], padding[1]},
                                           {dilation[0], dilation[1]},
                                           raw_bias,
                                           raw_residual};
  const tilemul_options options = options_of(threads, arithmetic);
  call("conv2d", tilemul_conv2d, TensorArgument(x), filters.raw(), &convolution, TensorArgument(y), &options);
}

/// `past` is None unless it is causal.
inline void attention(nb::handle q, nb::handle k, nb::handle v, nb::handle mask, std::optional<Index> past,
                      std::optional<float> scale, nb::handle y, nb::handle log_totals, int threads) {
  const TensorArgument raw_mask(mask), raw_totals(log_totals);
  const tilemul_attending how = {sizeof(how), past.has_value(), past.value_or(0), scale ? &*scale : nullptr,
                                 raw_mask,    raw_totals};
  const tilemul_options options = options_of(threads);
  call("attention", tilemul_attention, TensorArgument(q), TensorArgument(k), TensorArgument(v), &how, TensorArgument(y),
       &options);
}

inline void define_layers(nb::module_& module) {
  using nb::arg;
  nb::class_<Weights>(module, "Packed")
      .def_prop_ro("type", entry(+[](const Weights& weights) { return weights.describe().type; }))
      .def_prop_ro("bytes", entry(+[](const Weights& weights) { return weights.describe().bytes; }))
      .def("unpack", entry(unpack))
      .def("unpack_integers", entry(unpack_integers))
      .def("unpack_rows", entry(unpack_rows));
  module.def("pack", entry(pack), arg(), arg(), arg(), arg(), arg().none(), arg().none(), arg());
  module.def("linear", entry(linear), arg(), arg(), arg(), arg().none(), arg(), arg().none(), arg(), arg(), arg());
  module.def("conv2d", entry(conv2d), arg(), arg(), arg(), arg(), arg(), arg().none(), arg(), arg().none(), arg(),
             arg(), arg());
  module.def("attention", entry(attention), arg(), arg(), arg(), arg().none(), arg().none(), arg().none(), arg(),
             arg().none(), arg());
}

}  // namespace tilemul::python
