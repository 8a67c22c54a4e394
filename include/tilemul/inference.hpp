// tilemul's C++ API for the layers of neural networks. It is inline over inference.h. See docs/reference/inference.md.
#pragma once

#include <array>
#include <memory>

#include "tilemul/inference.h"
#include "tilemul/tilemul.hpp"

namespace tilemul {

/// Elements that the caller owns, on four axes: images (or a filter's outputs), channels, rows and columns.
template <class T>
requires detail::Float<T> || detail::NarrowInteger<T>
class Tensor {
 public:
  using Axes = std::array<Index, 4>;

  Tensor(T* data, const Axes& shape, const Axes& strides)
      : raw_{sizeof(raw_),
             type_of<std::remove_const_t<T>>,
             const_cast<std::remove_const_t<T>*>(data),
             {shape[0], shape[1], shape[2], shape[3]},
             {strides[0], strides[1], strides[2], strides[3]}} {}

  const tilemul_tensor& raw() const { return raw_; }

 private:
  tilemul_tensor raw_;
};

// Dense tensors. The sizes are in the order of the name.
template <class T>
Tensor<T> nchw(T* data, Index images, Index channels, Index rows, Index columns) {
  return {data, {images, channels, rows, columns}, {channels * rows * columns, rows * columns, columns, 1}};
}
template <class T>
Tensor<T> nhwc(T* data, Index images, Index rows, Index columns, Index channels) {
  return {data, {images, channels, rows, columns}, {rows * columns * channels, 1, columns * channels, channels}};
}

namespace detail {

/// A View or a Tensor of any element type, or none.
template <class Raw>
class Optional {
 public:
  Optional() = default;
  template <class Typed>
  requires std::convertible_to<decltype(std::declval<Typed>().raw()), Raw> Optional(const Typed& typed)
      : raw_(typed.raw()) {}

  const Raw* get() const { return raw_.size != 0 ? &raw_ : nullptr; }

 private:
  Raw raw_{};
};

}  // namespace detail

using OptionalView = detail::Optional<tilemul_matrix>;
using OptionalTensor = detail::Optional<tilemul_tensor>;

/// How to store weights, as in tilemul_packing.
struct Packing {
  tilemul_type type{};                   ///< by default, that of the weights
  Index group_size = 0;                  ///< inputs that share a scale: 32, 64, 128 or 256, or 0 for all
  OptionalView scales{}, zero_points{};  ///< outputs x groups, for weights that are integers already
};

enum class Activation {
  identity = TILEMUL_IDENTITY,
  relu = TILEMUL_RELU,
  gelu = TILEMUL_GELU,
  gelu_tanh = TILEMUL_GELU_TANH,
  silu = TILEMUL_SILU
};

/// What follows a product: activation(product + bias) + residual.
struct Epilogue {
  OptionalView bias{};  ///< 1 x outputs
  Activation activation = Activation::identity;
  OptionalView residual{};  ///< may be the output
};

/// Each pair is for rows, then columns. The rest is as in Epilogue.
struct Convolution {
  std::array<Index, 2> stride = {1, 1}, padding = {0, 0}, dilation = {1, 1};
  OptionalView bias{};
  Activation activation = Activation::identity;
  OptionalTensor residual{};
};

/// Owns what pack and pack_filters make. Any number of threads may use it at once.
class Weights {
 public:
  explicit Weights(tilemul_weights* owned) : weights_(owned, tilemul_weights_destroy) {}

  const tilemul_weights* raw() const { return weights_.get(); }

  tilemul_weights_info describe() const {
    tilemul_weights_info info{};
    info.size = sizeof(info);
    detail::check(tilemul_weights_describe(raw(), &info));
    return info;
  }

  /// The values that the weights stand for, as outputs x inputs.
  Matrix<float> unpack() const {
    const tilemul_weights_info info = describe();
    Matrix<float> values(info.outputs, info.inputs);
    detail::check(tilemul_unpack(raw(), &values.view().raw()));
    return values;
  }

 private:
  std::unique_ptr<tilemul_weights, void (*)(tilemul_weights*)> weights_;
};

namespace detail {

inline tilemul_packing raw(const Packing& packing) {
  return {sizeof(tilemul_packing), packing.type, packing.group_size, packing.scales.get(), packing.zero_points.get()};
}

}  // namespace detail

/// W is outputs x inputs. It is copied, and need not outlive the call.
template <class T>
Weights pack(const View<T>& w, const Packing& packing = {}, const Options& options = {}) {
  const tilemul_packing raw_packing = detail::raw(packing);
  const tilemul_options raw = detail::raw(options);
  tilemul_weights* weights = nullptr;
  detail::check(tilemul_pack(&w.raw(), &raw_packing, &raw, &weights));
  return Weights(weights);
}

/// The filters are outputs x (channels / groups) x rows x columns.
template <class T>
Weights pack_filters(const Tensor<T>& filters, Index groups = 1, const Packing& packing = {},
                     const Options& options = {}) {
  const tilemul_packing raw_packing = detail::raw(packing);
  const tilemul_options raw = detail::raw(options);
  tilemul_weights* weights = nullptr;
  detail::check(tilemul_pack_filters(&filters.raw(), groups, &raw_packing, &raw, &weights));
  return Weights(weights);
}

/// Y (rows x outputs) = epilogue(X (rows x inputs) W').
template <class X, class Y>
void linear(const View<X>& x, const Weights& weights, const View<Y>& y, const Epilogue& epilogue = {},
            const Options& options = {}) {
  static_assert(!std::is_const_v<Y>, "the output must be writable");
  const tilemul_epilogue raw_epilogue = {sizeof(raw_epilogue), static_cast<std::int32_t>(epilogue.activation),
                                         epilogue.bias.get(), epilogue.residual.get()};
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_linear(&x.raw(), weights.raw(), &raw_epilogue, &y.raw(), &raw));
}

/// A cross-correlation, as in PyTorch. Y has (rows + 2 padding - dilation (filter rows - 1) - 1) / stride + 1 rows, and
/// its columns likewise.
template <class X, class Y>
void conv2d(const Tensor<X>& x, const Weights& filters, const Tensor<Y>& y, const Convolution& convolution = {},
            const Options& options = {}) {
  static_assert(!std::is_const_v<Y>, "the output must be writable");
  const tilemul_convolution raw_convolution = {sizeof(raw_convolution),
                                               static_cast<std::int32_t>(convolution.activation),
                                               {convolution.stride[0], convolution.stride[1]},
                                               {convolution.padding[0], convolution.padding[1]},
                                               {convolution.dilation[0], convolution.dilation[1]},
                                               convolution.bias.get(),
                                               convolution.residual.get()};
  const tilemul_options raw = detail::raw(options);
  detail::check(tilemul_conv2d(&x.raw(), filters.raw(), &raw_convolution, &y.raw(), &raw));
}

}  // namespace tilemul
