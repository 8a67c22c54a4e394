// The extension module. It runs stacks of products; tilemul/_matmul.py has dealt with types, vectors and overlap.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "batches.hpp"
#include "entry.hpp"
#include "layers.hpp"
#include "linalg.hpp"
#include "tilemul/device.hpp"
#include "tilemul/exact.hpp"
#include "torch.hpp"

namespace tilemul::python {
namespace {

/// A float product with fewer rows never is. One with so many gains nothing from sharing its B.
bool may_be_fast(const Array& c) { return c.type() <= TILEMUL_COMPLEX128 && c.size(1) >= 256; }

/// Calls `visit(count, a, b, c)` on as few batches as make up the product of two stacks.
void for_each_product_batch(const Array& a, const Array& b, const Array& c, Pair zero_points, const auto& visit) {
  if (a.size(1) != c.size(1) || a.size(0) != b.size(1) || b.size(0) != c.size(0))
    throw nb::value_error("the matrices of a, b and c do not fit");
  if (c.empty()) return;

  // Joining rows packs B once, and changes no bit outside the fast mode.
  for_each_batch(a, b, c, !may_be_fast(c),
                 [&](Index count, tilemul_matrix left, tilemul_matrix right, const auto& result) {
                   left.zero_point = zero_points[0];
                   right.zero_point = zero_points[1];
                   visit(count, left, right, result);
                 });
}

/// Calls `visit(a, b, c)` on each product of those batches.
void for_each_product(const Array& a, const Array& b, const Array& c, Pair zero_points, const auto& visit) {
  for_each_product_batch(a, b, c, zero_points,
                         [&](Index count, const auto& left, const auto& right, const auto& result) {
                           for (Index i = 0; i < count; ++i)
                             visit(a.item(left, i), b.item(right, i), c.item(result, i));
                         });
}

bool any_may_wrap(const Array& a, const Array& b, const Array& c, Pair zero_points) {
  bool found = false;
  for_each_product(a, b, c, zero_points,
                   [&](const auto& left, const auto& right, const auto&) { found = found || may_wrap(left, right); });
  return found;
}

/// Returns false, and writes nothing, if an int32 c might not hold the sums.
bool multiply(nb::handle left, nb::handle right, nb::handle result, int threads, int arithmetic,
              std::optional<const char*> device, std::optional<bool> verify, Pair zero_points) {
  const Array a(left), b(right), c(result);
  tilemul_options options =
      detail::raw(Options{threads, static_cast<Arithmetic>(arithmetic), device.value_or(nullptr), verify});
  if (!may_be_fast(c)) rule_out_fast_mode(options, a, b);
  return released("matmul", [&] {
    if (c.type() == TILEMUL_INT32 && any_may_wrap(a, b, c, zero_points)) return false;
    for_each_product_batch(a, b, c, zero_points, [&](Index count, const auto& x, const auto& y, const auto& z) {
      detail::check(tilemul_gemm_batch(count, one_for(c.type()), &x, &y, &zero, &z, &options));
    });
    return true;
  });
}

/// `sums` are int64, in contiguous rows.
void add_exactly(nb::handle left, nb::handle right, nb::handle sums, int threads, int arithmetic,
                 std::optional<const char*> device, std::optional<bool> verify, Pair zero_points) {
  const Array a(left), b(right), c(nb::cast<nb::ndarray<std::int64_t>>(sums, false));
  const Options options = {threads, static_cast<Arithmetic>(arithmetic), device.value_or(nullptr), verify};
  released("matmul", [&] {
    for_each_product(a, b, c, zero_points, [&](const auto& x, const auto& y, const auto& z) {
      add_exact_product(x, y, static_cast<std::int64_t*>(z.data), z.row_stride, options);
    });
  });
}

/// `tensors` are the capsules of a, b, c, the bias and the residual. With either of the last two, c is one matrix.
void multiply_on_gpu(const char* routine, const char* device, std::uintptr_t native, bool wait, const nb::list& tensors,
                     int arithmetic, Pair zero_points, int activation) {
  const auto term = [](nb::handle tensor) { return tensor.is_none() ? std::nullopt : std::optional(Array(tensor)); };
  const std::optional<Array> bias = term(tensors[3]), residual = term(tensors[4]);
  const tilemul_matrix terms[] = {bias ? bias->matrix() : tilemul_matrix{},
                                  residual ? residual->matrix() : tilemul_matrix{}};
  const tilemul_epilogue epilogue = {sizeof epilogue, activation, bias ? &terms[0] : nullptr,
                                     residual ? &terms[1] : nullptr};
  const tilemul_options options = options_of(0, arithmetic);
  const Array a(tensors[0]), b(tensors[1]), c(tensors[2]);
  // The bounds of bytes follow from their type, so the GPU's memory is not read. The library refuses other integers.
  const auto is_byte = [](const Array& array) { return array.type() == TILEMUL_INT8 || array.type() == TILEMUL_UINT8; };
  if (is_byte(a) && is_byte(b) && any_may_wrap(a, b, c, zero_points))
    throw std::overflow_error(std::string(routine) + ": sums of " + std::to_string(a.size(0)) +
                              " such terms may not fit a GPU's int32; multiply shorter parts, or arrays on the host");
  released(routine, [&] {
    const Stream stream(device, reinterpret_cast<void*>(native));
    for_each_product_batch(a, b, c, zero_points, [&](Index count, const auto& x, const auto& y, const auto& z) {
      detail::check(
          tilemul_stream_gemm(stream.raw(), count, one_for(c.type()), &x, &y, &zero, &z, &epilogue, &options));
    });
    if (wait) stream.synchronize();
  });
}

void limit_device(const char* device, Index bytes) {
  released("set_device_budget", [&] { set_device_budget(device, bytes); });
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
  for (const tilemul_device_info& device : released("devices", devices)) {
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
}  // namespace tilemul::python

NB_MODULE(_native, module) {
  using nb::literals::operator""_a;
  using namespace tilemul::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // a daemon thread keeps its weights to the end
  module.def("multiply", entry(multiply), "a"_a, "b"_a, "c"_a, "threads"_a, "arithmetic"_a, "device"_a.none(),
             "verify"_a.none(), "zero_points"_a);
  module.def("add_exactly", entry(add_exactly), "a"_a, "b"_a, "sums"_a, "threads"_a, "arithmetic"_a, "device"_a.none(),
             "verify"_a.none(), "zero_points"_a);
  module.def("multiply_on_gpu", entry(multiply_on_gpu));
  module.def("bfloat16_bits", entry(bfloat16_bits));
  module.def("is_writable", entry(is_writable));
  define_layers(module);
  define_linalg(module);
  define_torch(module.def_submodule("torch"));
  module.def("devices", entry(describe_devices), "Return the facts and counters of each device but the CPU.");
  module.def("set_device_budget", entry(limit_device), "device"_a, "nbytes"_a,
             "Limit the memory that tilemul takes on a device. 0 restores the default.");
  module.def("verify_counts", entry(describe_verification), "Return what verification has done in this process.");
  module.def("info", entry(describe), "Return the library's version, and what it uses of this machine.");
  module.def("get_num_threads", entry(tilemul::num_threads), "Return the default thread count of this process.");
  module.def("set_num_threads", entry(tilemul::set_num_threads), "threads"_a,
             "Set the default thread count of this process. 0 restores the one that it started with.");
}
