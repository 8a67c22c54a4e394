// The extension module. It runs stacks of products; tilemul/_matmul.py has dealt with types, vectors and overlap.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <span>
#include <vector>

#include "tilemul/device.hpp"

namespace nb = nanobind;

namespace tilemul {
namespace {

using Operand = nb::ndarray<nb::ro, nb::device::cpu>;
using Result = nb::ndarray<nb::device::cpu>;

/// An axis of the stack, with the steps of A, B and C along it.
struct Axis {
  Index size = 1, a = 0, b = 0, c = 0;
};

/// Axes count from the last, as broadcasting aligns them. One that is missing or has one element repeats it.
template <class Array>
Index size_of(const Array& array, std::size_t axis) {
  return axis < array.ndim() ? static_cast<Index>(array.shape(array.ndim() - 1 - axis)) : 1;
}
template <class Array>
Index stride_of(const Array& array, std::size_t axis) {
  return size_of(array, axis) == 1 ? 0 : array.stride(array.ndim() - 1 - axis);
}

Axis axis_of(const Operand& a, const Operand& b, const Result& c, std::size_t axis) {
  for (const Index size : {size_of(a, axis), size_of(b, axis)})
    if (size != 1 && size != size_of(c, axis)) throw nb::value_error("the stacks do not broadcast to that of c");
  return {size_of(c, axis), stride_of(a, axis), stride_of(b, axis), stride_of(c, axis)};
}

/// Makes `outer` a part of `inner`, if it goes on where that ends.
bool absorb(Axis& inner, const Axis& outer) {
  if (inner.size == 1) inner = {1, outer.a, outer.b, outer.c};
  if (outer.a != inner.size * inner.a || outer.b != inner.size * inner.b || outer.c != inner.size * inner.c)
    return false;
  inner.size *= outer.size;
  return true;
}

/// Calls `run` with the three pointers at each index of the axes.
template <class T>
void for_each_index(std::span<const Axis> axes, const auto& run, const T* a, const T* b, T* c) {
  if (axes.empty()) return run(a, b, c);
  const Axis& axis = axes.back();
  for (Index i = 0; i < axis.size; ++i)
    for_each_index(axes.first(axes.size() - 1), run, a + i * axis.a, b + i * axis.b, c + i * axis.c);
}

template <class T>
void multiply_as(const Operand& a, const Operand& b, const Result& c, const Options& options) {
  // Matrices that share their B and follow one another are one tall matrix. That changes no bit, and packs B once.
  Axis rows = {size_of(c, 1), stride_of(a, 1), 0, stride_of(c, 1)};
  std::vector<Axis> axes;
  for (std::size_t i = 2; i < std::max({a.ndim(), b.ndim(), c.ndim()}); ++i) {
    const Axis axis = axis_of(a, b, c, i);
    if (axis.size == 1 || (axis.b == 0 && absorb(rows, axis))) continue;
    if (axes.empty() || !absorb(axes.back(), axis)) axes.push_back(axis);
  }
  Axis batch;
  if (!axes.empty()) {
    const auto longest = std::max_element(axes.begin(), axes.end(), [](auto& x, auto& y) { return x.size < y.size; });
    batch = *longest;
    axes.erase(longest);
  }

  const Index n = size_of(c, 0), k = size_of(a, 0);
  const auto run = [&](const T* a_data, const T* b_data, T* c_data) {
    gemm_batch(batch.size, 1, View(a_data, rows.size, k, rows.a, stride_of(a, 0)).batched(batch.a),
               View(b_data, k, n, stride_of(b, 1), stride_of(b, 0)).batched(batch.b), 0,
               View(c_data, rows.size, n, rows.c, stride_of(c, 0)).batched(batch.c), options);
  };
  const nb::gil_scoped_release released;
  for_each_index(axes, run, static_cast<const T*>(a.data()), static_cast<const T*>(b.data()),
                 static_cast<T*>(c.data()));
}

void multiply(const Operand& a, const Operand& b, const Result& c, int threads,
              const std::optional<std::string>& device, std::optional<bool> verify) {
  const Options options{.threads = threads, .device = device ? device->c_str() : nullptr, .verify = verify};
  if (a.dtype() != c.dtype() || b.dtype() != c.dtype()) throw nb::type_error("a, b and c must have one type");
  if (size_of(a, 1) != size_of(c, 1) || size_of(a, 0) != size_of(b, 1) || size_of(b, 0) != size_of(c, 0))
    throw nb::value_error("the matrices of a, b and c do not fit");
  if (c.size() == 0) return;
  if (c.dtype() == nb::dtype<float>()) return multiply_as<float>(a, b, c, options);
  if (c.dtype() == nb::dtype<double>()) return multiply_as<double>(a, b, c, options);
  if (c.dtype() == nb::dtype<std::complex<float>>()) return multiply_as<std::complex<float>>(a, b, c, options);
  if (c.dtype() == nb::dtype<std::complex<double>>()) return multiply_as<std::complex<double>>(a, b, c, options);
  throw nb::type_error("the type must be float32, float64, complex64 or complex128");
}

nb::dict describe() {
  const tilemul_info facts = info();
  nb::dict result;
  result["version"] = facts.version;
  result["isa"] = facts.isa;
  result["supported_isas"] = nb::str(facts.supported_isas).attr("split")();
  result["threads"] = facts.threads;
  result["usable_cpus"] = facts.usable_cpus;
  result["batch_invariant"] = facts.batch_invariant != 0;
  return result;
}

nb::list describe_devices() {
  nb::list all;
  for (const tilemul_device_info& device : devices()) {
    nb::dict result;
    result["name"] = device.name;
    result["model"] = device.model;
    nb::list types;
    for (const std::string& type : type_names(device)) types.append(type);
    result["types"] = types;
    result["is_host_cpu"] = device.is_host_cpu != 0;
    result["memory_bytes"] = device.memory_bytes;
    result["budget_bytes"] = device.budget_bytes;
    result["held_bytes"] = device.held_bytes;
    result["uploaded_bytes"] = device.uploaded_bytes;
    result["downloaded_bytes"] = device.downloaded_bytes;
    result["peer_bytes"] = device.peer_bytes;
    result["tiles"] = device.tiles;
    result["failures"] = device.failures;
    all.append(result);
  }
  return all;
}

nb::dict describe_verification() {
  const tilemul_verify_counts counts = verify_counts();
  nb::dict result;
  result["products"] = counts.products;
  result["recomputed_tiles"] = counts.recomputed_tiles;
  result["repaired_elements"] = counts.repaired_elements;
  result["failed_tiles"] = counts.failed_tiles;
  return result;
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetString(error.status() == TILEMUL_INVALID_ARGUMENT ? PyExc_ValueError
                    : error.status() == TILEMUL_OUT_OF_MEMORY  ? PyExc_MemoryError
                                                               : PyExc_RuntimeError,
                    error.what());
  }
}

}  // namespace
}  // namespace tilemul

NB_MODULE(_native, module) {
  using nb::literals::operator""_a;
  nb::register_exception_translator(tilemul::translate);
  module.def("multiply", tilemul::multiply, "a"_a.noconvert(), "b"_a.noconvert(), "c"_a.noconvert(), "threads"_a,
             "device"_a.none() = nb::none(), "verify"_a.none() = nb::none());
  module.def("devices", tilemul::describe_devices, "Return the facts and counters of each device but the CPU.");
  module.def("set_device_budget", tilemul::set_device_budget, "device"_a, "nbytes"_a,
             nb::call_guard<nb::gil_scoped_release>(),
             "Limit the memory that tilemul takes on a device. 0 restores the default.");
  module.def("verify_counts", tilemul::describe_verification, "Return what verification has done in this process.");
  module.def("info", tilemul::describe, "Return the library's version, and what it uses of this machine.");
  module.def("get_num_threads", tilemul::num_threads, "Return the default thread count of this process.");
  module.def("set_num_threads", tilemul::set_num_threads, "threads"_a,
             "Set the default thread count of this process. 0 restores the one that it started with.");
}
