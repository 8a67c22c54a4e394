// Shared by the tests that run on the fake plug-in.
#pragma once

#include <gtest/gtest.h>

#include <cstring>

#include "call.hpp"
#include "fake.hpp"
#include "matchers.hpp"
#include "tilemul/device.hpp"

namespace tilemul::test {

inline FakeControls& fake(int device) { return *fake_controls(device); }
inline tilemul_device_info counters(int device) { return device_info("fake:" + std::to_string(device)); }

/// Each test starts with sound devices, whose bits and speed the library has seen.
class OnFakes : public testing::Test {
 protected:
  void SetUp() override {
    for (const tilemul_type type : all_types)
      ASSERT_EQ(run(Call({.type = type}), {.device = "cpu,fake:0,fake:1"}), TILEMUL_OK) << tilemul_last_error();
  }
  void TearDown() override { mend(), set_budgets(0); }

  static void mend() {
    for (const int device : {0, 1, 2})
      fake(device) = {.allocated = fake(device).allocated, .most_allocated = fake(device).allocated};
  }
  static void set_budgets(Index bytes) {
    for (const char* device : {"fake:0", "fake:1"}) set_device_budget(device, bytes);
  }

  static tilemul_status run(const Call& call, const Options& options) {
    const tilemul_options raw = detail::raw(options);
    const Spec& spec = call.spec;
    return tilemul_gemm_batch(spec.count, TypedScalar(spec.type, spec.alpha).bytes.data(), &call.a, &call.b,
                              TypedScalar(spec.type, spec.beta).bytes.data(), &call.c, &raw);
  }

  static Bytes cpu_result(const Call& call) {
    return call.result_of([&] { run(call, {.device = "cpu"}); });
  }

  /// Empty if the call ends as expected, and leaves the expected bits.
  static std::string check(const Call& call, const Options& options, const Bytes& expected,
                           tilemul_status status = TILEMUL_OK) {
    return call.check(expected, [&] { EXPECT_EQ(run(call, options), status) << tilemul_last_error(); });
  }
};

template <class T>
Matrix<T> random_matrix(Index rows, Index columns, Random& random) {
  Matrix<T> matrix(rows, columns);
  for (Index i = 0; i < rows * columns; ++i)
    matrix.data()[i] = T(static_cast<std::conditional_t<sizeof(T) == 8, double, float>>(random.real()));
  return matrix;
}

template <class T>
bool same_bits(const Matrix<T>& one, const Matrix<T>& other) {
  return std::memcmp(one.data(), other.data(), one.rows() * one.columns() * sizeof(T)) == 0;
}

}  // namespace tilemul::test
