// Arrays as the extension gets them from tilemul/_arrays.py and tilemul/torch.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tilemul/tilemul.hpp"

namespace nb = nanobind;

namespace tilemul::python {

using Pair = std::array<Index, 2>;

inline constexpr nb::dlpack::dtype dlpack_float16 = {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
inline constexpr nb::dlpack::dtype dlpack_bfloat16 = {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};

inline tilemul_type type_from(nb::dlpack::dtype dtype) {
  static constexpr std::array<std::pair<nb::dlpack::dtype, tilemul_type>, 10> types = {
      {{nb::dtype<float>(), TILEMUL_FLOAT32},
       {nb::dtype<double>(), TILEMUL_FLOAT64},
       {nb::dtype<std::complex<float>>(), TILEMUL_COMPLEX64},
       {nb::dtype<std::complex<double>>(), TILEMUL_COMPLEX128},
       {dlpack_float16, TILEMUL_FLOAT16},
       {dlpack_bfloat16, TILEMUL_BFLOAT16},
       {nb::dtype<std::int32_t>(), TILEMUL_INT32},
       {nb::dtype<std::int16_t>(), TILEMUL_INT16},
       {nb::dtype<std::int8_t>(), TILEMUL_INT8},
       {nb::dtype<std::uint8_t>(), TILEMUL_UINT8}}};
  for (const auto& [theirs, ours] : types)
    if (dtype == theirs) return ours;
  throw nb::type_error("an array has a type that the library lacks");
}

/// DLPack's table of C functions, which the type of a PyTorch tensor has. It describes one in nanoseconds.
struct ExchangeTable {
  std::uint32_t major, minor;
  void *earlier, *allocate, *own, *adopt;
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
};

// Null until tilemul.torch is imported.
inline const ExchangeTable* torch_table = nullptr;
inline PyTypeObject* torch_tensor = nullptr;

/// A NumPy array, the DLPack capsule of a tensor on a GPU, or a dense tensor of PyTorch's on the CPU. An array of a
/// type that NumPy cannot export comes as a pair: its bits, and a tilemul_type.
class Array {
 public:
  explicit Array(nb::handle object) {
    if (torch_tensor != nullptr && PyObject_TypeCheck(object.ptr(), torch_tensor)) {
      nb::dlpack::dltensor tensor;
      if (torch_table->describe(object.ptr(), &tensor) != 0) throw nb::python_error();
      if (tensor.device.device_type != nb::device::cpu::value) throw nb::value_error("a tensor is not on the CPU");
      layout_ = {static_cast<char*>(tensor.data) + tensor.byte_offset,
                 tensor.dtype.bits / 8,
                 {tensor.shape, static_cast<std::size_t>(tensor.ndim)},
                 tensor.strides};
      type_ = tensor.dtype == nb::dtype<bool>() ? TILEMUL_UINT8 : type_from(tensor.dtype);
      return;
    }
    const bool pair = nb::isinstance<nb::tuple>(object);
    hold(nb::cast<nb::ndarray<nb::ro>>(pair ? nb::object(object[0]) : nb::borrow(object), false));
    type_ = pair ? static_cast<tilemul_type>(nb::cast<int>(object[1])) : type_from(held_.dtype());
  }

  /// For the 64-bit sums of an exact product, whose type the library has no name for.
  explicit Array(const nb::ndarray<std::int64_t>& sums) { hold(nb::ndarray<nb::ro>(sums)); }

  tilemul_type type() const { return type_; }
  std::size_t axes() const { return layout_.shape.size(); }
  Index count() const {
    Index elements = 1;
    for (std::size_t axis = 0; axis < axes(); ++axis) elements *= size(axis);
    return elements;
  }
  bool empty() const { return count() == 0; }

  // Axes count from the last, as broadcasting aligns them. One that is missing or has one element repeats it.
  Index size(std::size_t axis) const { return axis < axes() ? layout_.shape[axes() - 1 - axis] : 1; }
  Index stride(std::size_t axis) const { return size(axis) == 1 ? 0 : step() * layout_.strides[axes() - 1 - axis]; }

  void* data(Index offset = 0) const { return layout_.data + bytes(offset); }

  /// All axes before the last as rows. Those must follow one another.
  tilemul_matrix rows(Index zero_point = 0) const {
    tilemul_matrix all = matrix(zero_point);
    for (std::size_t axis = 2; axis < axes(); all.rows *= size(axis++)) {
      if (all.rows == 1) all.row_stride = stride(axis);
      if (size(axis) > 1 && stride(axis) != all.rows * all.row_stride && !empty())
        throw nb::value_error("the rows of an array are not evenly spaced");
    }
    return all;
  }

  /// The last two axes.
  tilemul_matrix matrix(Index zero_point = 0) const {
    tilemul_matrix matrix = tilemul_strided(type_, data(), size(1), size(0), stride(1), stride(0));
    matrix.zero_point = zero_point;
    return matrix;
  }

  /// Matrix `index` of a batch within this array.
  tilemul_matrix item(tilemul_matrix batch, Index index) const {
    batch.data = static_cast<char*>(batch.data) + bytes(index * batch.batch_stride);
    return batch;
  }

 private:
  Index bytes(Index offset) const { return offset / step() * layout_.item_bytes; }

  void hold(nb::ndarray<nb::ro> array) {
    held_ = std::move(array);
    layout_ = {static_cast<char*>(const_cast<void*>(held_.data())),
               static_cast<Index>(held_.itemsize()),
               {held_.shape_ptr(), held_.ndim()},
               held_.stride_ptr()};
  }

  /// ml_dtypes keeps a 4-bit integer in the low half of a byte, which to the library is every other element.
  Index step() const { return type_ == TILEMUL_INT4 || type_ == TILEMUL_UINT4 ? 2 : 1; }

  struct Layout {
    char* data;
    Index item_bytes;
    std::span<const std::int64_t> shape;
    const std::int64_t* strides;
  };

  nb::ndarray<nb::ro> held_;  // the caller's reference keeps a tensor
  Layout layout_{};
  tilemul_type type_{};
};

/// The capsule of a bfloat16 tensor in host memory as a NumPy array of uint16 that shares it; otherwise None.
inline nb::object bfloat16_bits(nb::handle capsule) {
  using Tensor = nb::ndarray<nb::device::cpu, nb::ro>;
  Tensor tensor;
  if (!nb::try_cast(capsule, tensor, false) || tensor.dtype() != dlpack_bfloat16) return nb::none();
  const nb::capsule owner(new Tensor(tensor), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const std::vector<std::size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  return nb::ndarray<nb::numpy>(const_cast<void*>(tensor.data()), shape.size(), shape.data(), owner,
                                tensor.stride_ptr(), nb::dtype<std::uint16_t>())
      .cast();
}

/// Whether writing through a capsule is allowed, and changes its tensor. Before DLPack 1.0, it does not say.
inline std::optional<bool> is_writable(nb::handle capsule) {
  struct Header {  // of DLManagedTensorVersioned
    std::uint32_t major, minor;
    void *context, *deleter;
    std::uint64_t flags;
  };
  constexpr std::uint64_t read_only = 1, copied = 2;
  constexpr const char* name = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return std::nullopt;
  return (static_cast<const Header*>(PyCapsule_GetPointer(capsule.ptr(), name))->flags & (read_only | copied)) == 0;
}

}  // namespace tilemul::python
