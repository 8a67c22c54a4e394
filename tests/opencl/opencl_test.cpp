// test_opencl.py runs these on each driver, kernel form and injected fault.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "call.hpp"
#include "matchers.hpp"
#include "opencl/parameters.hpp"
#include "plugin/plugin.h"
#include "tilemul/device.hpp"

namespace tilemul::test {
namespace {

namespace cl = internal::opencl;

const tilemul_plugin& plugin() {
  static constexpr tilemul_plugin_host host{[](const char* message) { ADD_FAILURE() << message; }, nullptr};
  static const auto open = reinterpret_cast<decltype(&tilemul_plugin_open)>(
      dlsym(dlopen(PLUGIN, RTLD_NOW | RTLD_LOCAL), "tilemul_plugin_open"));
  return *open(TILEMUL_PLUGIN_VERSION, &host);
}

void require(tilemul_plugin_status status) {
  if (status != TILEMUL_PLUGIN_OK) throw std::runtime_error(plugin().last_error());
}

// The first device, with one stream.
class Plugin : public testing::Test {
 protected:
  Plugin() { require(plugin().create_stream(0, 0, nullptr, &stream)); }
  ~Plugin() override {
    plugin().finish(stream);
    for (void* memory : allocated_) plugin().release(0, memory);
    plugin().destroy_stream(stream);
  }

  tilemul_plugin_region allocate(Index bytes) {
    require(plugin().allocate(0, bytes, &allocated_.emplace_back()));
    return {0, allocated_.back(), 0, bytes};
  }

  void copy(const tilemul_plugin_region& to, const tilemul_plugin_region& from, Index bytes, Index lines = 1) {
    require(plugin().copy(stream, &to, &from, bytes, lines));
  }

  // Runs the kernel on the call's own strides, in buffers that end where the operands do.
  std::string check(const Call& call) {
    if (call.c.data == nullptr) return "";
    const Spec& spec = call.spec;
    return call.check(call.result_of([&] { call.run_reference(); }), [&] {
      tilemul_plugin_product product{spec.m, spec.n, spec.alpha == 0.0 ? 0 : spec.k, spec.count};
      const auto rounded = [&](double part) { return is_single(spec.type) ? static_cast<float>(part) : part; };
      std::ranges::copy(std::array{rounded(spec.alpha.real()), rounded(spec.alpha.imag())}, product.alpha);
      std::ranges::copy(std::array{rounded(spec.beta.real()), rounded(spec.beta.imag())}, product.beta);
      product.a.type = product.b.type = spec.type;
      if (product.k > 0) product.a = upload(call.a, spec.count);
      if (product.k > 0) product.b = upload(call.b, spec.count);
      product.c = upload(call.c, spec.count);
      require(plugin().gemm(stream, &product));
      const tilemul_plugin_region c = extent(call.c, spec.count);
      copy(c, {0, product.c.memory, 0, c.pitch}, c.pitch);
      require(plugin().finish(stream));
    });
  }

  void* stream = nullptr;

 private:
  // All of a batch, as one line.
  static tilemul_plugin_region extent(const tilemul_matrix& view, Index count) {
    tilemul_plugin_region region{TILEMUL_PLUGIN_HOST, view.data, 0, element_size(view.type)};
    for (const Index reach : {(view.rows - 1) * view.row_stride, (view.columns - 1) * view.column_stride,
                              (count - 1) * view.batch_stride}) {
      region.offset += std::min<Index>(reach, 0) * element_size(view.type);
      region.pitch += std::abs(reach) * element_size(view.type);
    }
    return region;
  }

  tilemul_plugin_matrix upload(const tilemul_matrix& view, Index count) {
    const tilemul_plugin_region from = extent(view, count), to = allocate(from.pitch);
    copy(to, from, from.pitch);
    return {to.memory,
            -from.offset,
            view.row_stride,
            view.column_stride,
            view.batch_stride,
            view.type,
            static_cast<int32_t>(view.conjugate)};
  }

  std::vector<void*> allocated_;
};

class Kernel : public Plugin, public testing::WithParamInterface<tilemul_type> {};
INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(all_types),
                         [](const auto& info) { return std::string(1, letter(info.param)); });

TEST_P(Kernel, GivesTheReferenceBitsOnRandomCalls) {
  for (const Routine routine : {Routine::gemm, Routine::gemm_batch})
    for (const Shapes shapes : all_shapes)
      for_random_specs(routine, shapes, 8e6, [&](Spec spec) {
        spec.type = GetParam();
        spec.interface = Interface::api;
        if (!is_complex(spec.type)) spec.alpha = spec.alpha.real(), spec.beta = spec.beta.real();
        EXPECT_TRUE(passes(check(Call(spec))));
        return !HasFailure();
      });
}

// Few enough terms for an interpreter: whole and ragged tiles, both ways to read an operand, and no terms at all.
TEST_P(Kernel, TakesEveryPath) {
  Spec spec{Routine::gemm_batch, Interface::api, GetParam(), 35, 9, 18, 1, 0.75, -0.5};
  spec.dense = true;
  EXPECT_TRUE(passes(check(Call(spec))));
  spec.op_a = spec.op_b = Op::adjoint;
  spec.k = 3;
  spec.beta = 0;
  spec.dense = false;
  EXPECT_TRUE(passes(check(Call(spec))));
  spec.alpha = 0;
  spec.count = 2;
  EXPECT_TRUE(passes(check(Call(spec))));
}

// Products that underflow make sums of -0, which padding with +0 would change.
TEST_P(Kernel, KeepsANegativeZeroThroughAShortRun) {
  const double tiny = is_single(GetParam()) ? 1e-30 : 1e-200;
  for (const Index k : {1, 258}) {
    const Call call({Routine::gemm, Interface::api, GetParam(), 2, 2, k, 1, 1, 1});
    for (const auto& [view, value] : {std::pair{call.a, Complex(-tiny, tiny)}, {call.b, {tiny, tiny}}, {call.c, -0.0}})
      for (Index i = 0; i < view.rows; ++i)
        for (Index j = 0; j < view.columns; ++j) set(view, i, j, value);
    EXPECT_TRUE(passes(check(call)));
  }
}

TEST_F(Plugin, ABatchMayNeedSeveralLaunches) {
  EXPECT_TRUE(passes(check(Call({Routine::gemm_batch, Interface::api, TILEMUL_FLOAT32, 2, 1, 2, 70'000, 1, 1}))));
}

TEST_F(Plugin, CopiesLinesAndOrdersStreams) {
  std::array<char, 100> from{};
  std::iota(from.begin(), from.end(), 1);
  tilemul_plugin_region first = allocate(128), second = allocate(128);
  first.offset = 37, first.pitch = 16;
  second.offset = 9, second.pitch = 7;
  copy(first, {TILEMUL_PLUGIN_HOST, from.data(), 23, 10}, 3, 4);
  copy(second, first, 3, 4);

  void *other = nullptr, *event = nullptr, *pinned = nullptr;
  require(plugin().create_stream(0, 0, nullptr, &other));
  require(plugin().allocate_pinned(0, 20, &pinned));
  std::memset(pinned, 0, 20);
  require(plugin().record(stream, &event));
  require(plugin().wait(other, event));
  plugin().destroy_event(event);
  const tilemul_plugin_region to{TILEMUL_PLUGIN_HOST, pinned, 1, 5};
  require(plugin().copy(other, &to, &second, 3, 4));
  require(plugin().record(other, &event));
  require(plugin().synchronize(event));
  const std::array<char, 20> expected{0, 24, 25, 26, 0, 0, 34, 35, 36, 0, 0, 44, 45, 46, 0, 0, 54, 55, 56, 0};
  EXPECT_EQ(std::memcmp(pinned, expected.data(), expected.size()), 0);
  plugin().destroy_event(event);
  plugin().release_pinned(0, pinned);
  plugin().destroy_stream(other);
}

TEST_F(Plugin, AFailedLaunchFailsAnotherStreamThatWaitsForIt) {
  tilemul_plugin_product product{1, 1, 0, 1};
  product.a.type = product.b.type = product.c.type = TILEMUL_FLOAT32;
  product.c.memory = allocate(4).memory;
  require(plugin().gemm(stream, &product));
  void *other = nullptr, *event = nullptr;
  require(plugin().create_stream(0, 0, nullptr, &other));
  require(plugin().record(stream, &event));
  require(plugin().wait(other, event));
  EXPECT_EQ(plugin().synchronize(event), TILEMUL_PLUGIN_FAILED);
  EXPECT_EQ(plugin().finish(other), TILEMUL_PLUGIN_FAILED);
  EXPECT_TRUE(contains(plugin().last_error(), "error -5"));
  plugin().destroy_event(event);
  plugin().destroy_stream(other);
}

TEST_F(Plugin, RefusesWhatItCannotDo) {
  void* memory = nullptr;
  EXPECT_EQ(plugin().allocate(0, Index{1} << 60, &memory), TILEMUL_PLUGIN_NO_MEMORY);
  EXPECT_EQ(plugin().create_stream(0, 1, nullptr, &memory), TILEMUL_PLUGIN_UNSUPPORTED);
  tilemul_plugin_product product{1, 1, 0, 1};
  product.a.type = product.b.type = product.c.type = TILEMUL_FLOAT32;
  product.bias.memory = product.c.memory = allocate(4).memory;
  EXPECT_EQ(plugin().gemm(stream, &product), TILEMUL_PLUGIN_UNSUPPORTED);
  EXPECT_TRUE(contains(plugin().last_error(), "bias"));
}

TEST(Streams, OfManyThreadsShareAKernel) {
  const auto count_up = [](float step) {
    const Stream stream("opencl:0");
    const std::shared_ptr<float> term = stream.allocate<float>(1), sum = stream.allocate<float>(1);
    const View<float> input = column(term.get(), 1);
    stream.upload(term.get(), &step, 1);
    for (int i = 0; i < 100; ++i) stream.gemm(step, input, input, i == 0 ? 0 : 1, column(sum.get(), 1));
    float found = 0;
    stream.download(&found, sum.get(), 1);
    stream.synchronize();
    EXPECT_EQ(found, 100 * step * step * step);
  };
  std::vector<std::jthread> threads;
  for (int step = 1; step <= 16; ++step) threads.emplace_back(count_up, step);
}

// These go wherever TILEMUL_DEVICE says.

std::vector<tilemul_device_info> named_devices() {
  std::vector<tilemul_device_info> named = devices();
  std::erase_if(named, [](const auto& device) { return !std::strstr(std::getenv("TILEMUL_DEVICE"), device.name); });
  return named;
}

// Empty if the call gives the bits of the CPU's kernels, which other tests hold to the reference.
std::string differs_from_cpu(const Call& call) {
  const Bytes expected = call.result_of([&] {
    const TypedScalar alpha(call.spec.type, call.spec.alpha), beta(call.spec.type, call.spec.beta);
    const tilemul_options options = detail::raw({.device = "cpu"});
    detail::check(tilemul_gemm_batch(call.spec.count, &alpha, &call.a, &call.b, &beta, &call.c, &options));
  });
  return call.check(expected, [&] { call.run(); });
}

TEST(Offload, EveryDeviceHelpsAndTheBitsAreTheCpus) {
  for (const Routine routine : {Routine::gemm, Routine::gemm_batch})
    for (const Shapes shapes : {Shapes::tiny, Shapes::skinny, Shapes::large, Shapes::oblong})
      for_random_specs(routine, shapes, shapes < Shapes::large ? 2e6 : 6e7, [&](const Spec& spec) {
        EXPECT_TRUE(passes(differs_from_cpu(Call(spec))));
        return !HasFailure();
      });
  EXPECT_TRUE(
      passes(differs_from_cpu(Call({Routine::gemm, Interface::api, TILEMUL_FLOAT32, 1200, 1300, 1100, 1, 2, -1}))));
  for (const tilemul_device_info& device : named_devices()) {
    EXPECT_GT(device.tiles, 0) << device.name;
    EXPECT_EQ(device.failures, 0) << device.name;
  }
}

// With a beta, a tile that was committed twice, or half, would show.
TEST(Offload, ADeviceFailsMidwayAndItsTilesAreRedone) {
  const Call call({Routine::gemm, Interface::api, TILEMUL_FLOAT32, 700, 1500, 600, 1, 2, -0.5});
  const auto sum = [](Index tilemul_device_info::*counter) {
    Index total = 0;
    for (const tilemul_device_info& device : named_devices()) total += device.*counter;
    return total;
  };
  for (int round = 0; round < 50 && sum(&tilemul_device_info::failures) == 0; ++round)
    ASSERT_TRUE(passes(differs_from_cpu(call)));
  EXPECT_EQ(sum(&tilemul_device_info::failures), 1);
  EXPECT_GT(sum(&tilemul_device_info::tiles), 0);
}

TEST(Offload, MemoryThatRunsOutAtFirstUseLeadsToSmallerTiles) {
  EXPECT_TRUE(passes(differs_from_cpu(Call({Routine::gemm, Interface::api, TILEMUL_FLOAT32, 400, 400, 300, 1, 2, 1}))));
  EXPECT_GT(device_info("opencl:0").tiles, 1);
  EXPECT_EQ(device_info("opencl:0").failures, 0);
}

TEST(Offload, TheFirstCallWorksOnASmallStackAndRaisesNoFlag) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, std::max<long>(64 << 10, PTHREAD_STACK_MIN));
  const auto first_call = [](void*) -> void* {
    EXPECT_TRUE(passes(differs_from_cpu(Call({Routine::gemm, Interface::api, TILEMUL_FLOAT32, 33, 33, 33}))));
    EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO), 0);
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &small, first_call, nullptr), 0);
  pthread_join(thread, nullptr);
  EXPECT_EQ(device_info("opencl:0").tiles, 1);
}

// X = A X, `length` times over, on buffers. The caller counts the bytes that pass through the driver.
TEST(Offload, AChainOnBuffers) {
  constexpr Index side = 600;
  Random random = seeded(0);
  Matrix<float> a(side, side), x(side, side), y(side, side), found(side, side);
  for (Matrix<float>* matrix : {&a, &x})
    std::generate_n(matrix->data(), side * side, [&] { return random.real() / 14; });
  Buffer<float> on_a(a.view()), on_x(x.view()), on_y(side, side);
  for (int length = std::atoi(std::getenv("CHAIN_LENGTH")); length > 0; --length) {
    buffer_gemm(1, on_a.view(), on_x.view(), 0, on_y.view());
    matmul(a.view(), x.view(), y.view(), {.device = "cpu"});
    std::swap(on_x, on_y);
    std::swap(x, y);
  }
  on_x.read(found.view());
  EXPECT_TRUE(std::equal(x.data(), x.data() + side * side, found.data()));
  const tilemul_device_info device = device_info("opencl:0");
  EXPECT_EQ(device.uploaded_bytes, 2 * side * side * sizeof(float));
  EXPECT_EQ(device.downloaded_bytes, side * side * sizeof(float));
}

TEST(Parameters, FitEveryDevice) {
  for (const cl::Form form : {cl::Form::gpu, cl::Form::cpu})
    for (const Index items : {1, 24, 64, 1024})
      for (const Index local_bytes : {16 << 10, 32 << 10, 2 << 20})
        for (const Index vector_bytes : {4, 32, 64})
          for (const internal::Type type : {internal::Type::float32, internal::Type::complex128}) {
            const std::vector list = cl::candidates({form, items, local_bytes, vector_bytes, 8}, type);
            ASSERT_FALSE(list.empty());
            for (const cl::Parameters& each : list) {
              const Index lines = each.block_rows + each.group_columns * each.item_columns;
              ASSERT_LE(each.items(), items) << each.text();
              ASSERT_LE(lines * each.depth * size_of(type), local_bytes) << each.text();
            }
          }
}

TEST(Parameters, BlocksFitLocalMemoryAndOccupyEveryCore) {
  Random random = seeded(0);
  for (int trial = 0; trial < 2000; ++trial) {
    const Index units = random.between(1, 64), m = random.between(1, 5000), n = random.between(1, 5000);
    const cl::Parameters chosen = cl::candidates({cl::Form::cpu, 1, 1 << 19, 32, units}, internal::Type::float32)[0];
    const auto [rows, columns] = cl::block_for(chosen, units, m, n, 1);
    ASSERT_TRUE(rows <= chosen.block_rows && rows % chosen.item_rows == 0) << m << " x " << n;
    if (m < 1000 || n < 1000) continue;
    ASSERT_GE(internal::ceil_div(m, rows) * internal::ceil_div(n, columns), units) << m << " x " << n;
  }
}

}  // namespace
}  // namespace tilemul::test
