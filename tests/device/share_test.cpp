// Host matrices on devices: tiles, budgets, sharing and failures.
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <thread>

#include "support.hpp"

namespace tilemul::test {
namespace {

using Sharing = OnFakes;

constexpr Index small_budget = 400 << 10;  // tiles of 64 x 64 x 256 floats
const Spec several_tiles{.type = TILEMUL_FLOAT32, .m = 130, .n = 200, .k = 300, .alpha = 1.5, .beta = -0.75};

TEST_F(Sharing, AnyMixOfPlacesAndBudgetsGivesTheBitsOfTheCpu) {
  Random random = seeded(73);
  for (const Routine routine : {Routine::gemm, Routine::gemm_batch})
    for (const Shapes shapes : all_shapes)
      for_random_specs(routine, shapes, 3e7, [&](Spec spec) {
        spec.interface = Interface::api;
        const Call call(spec.legal());
        set_budgets(random.pick<Index>({0, 4 * small_budget, 8 * small_budget}));
        const char* device = random.pick({"fake", "fake:1,fake:0", "fake:1,cpu", "cpu,fake:0,fake:1"});
        EXPECT_TRUE(passes(check(call, {.device = device}, cpu_result(call)))) << device;
        return !HasFailure();
      });
}

TEST_F(Sharing, MatricesBeyondTheBudgetStreamThroughItWhileProductsRun) {
  const Call call({.type = TILEMUL_FLOAT32, .m = 400, .n = 300, .k = 700, .beta = 2});
  set_budgets(small_budget);
  run(call, {.device = "fake"});  // gives back the workspace of the last budget
  mend();
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, cpu_result(call))));
  EXPECT_LE(fake(0).most_allocated, small_budget);
  EXPECT_EQ(counters(0).held_bytes, fake(0).allocated);
  EXPECT_GT(fake(0).overlaps, 0);
}

TEST_F(Sharing, TwoMebibytesAreEnoughForAnyTypeEvenBesideBuffers) {
  const Call call({.type = TILEMUL_COMPLEX128, .m = 130, .n = 130, .k = 300, .beta = 1});
  set_budgets(2 << 20);
  Buffer<float> a(400, 400), c(400, 400);
  buffer_gemm(1, a.view(), a.view(), 0, c.view(), {.device = "fake"});
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, cpu_result(call))));
}

TEST_F(Sharing, WhatFitsIsUploadedOnceThoughSeveralTilesUseIt) {
  const Call call({.type = TILEMUL_FLOAT32, .m = 2100, .n = 2100, .k = 8, .dense = true});
  const tilemul_device_info before = counters(0);
  run(call, {.device = "fake"});
  EXPECT_EQ(counters(0).tiles - before.tiles, 4);
  EXPECT_EQ(counters(0).uploaded_bytes - before.uploaded_bytes, 2 * 2100 * 8 * 4);
  EXPECT_EQ(counters(0).downloaded_bytes - before.downloaded_bytes, 2100 * 2100 * 4);
}

TEST_F(Sharing, EachNamedDeviceGetsWorkButAutoKeepsSmallProductsAndTheSameCpuOut) {
  const auto tiles = [] { return std::array{counters(0).tiles, counters(1).tiles, counters(2).tiles}; };
  const auto before = tiles();
  run(Call(several_tiles), {.device = "auto"});
  EXPECT_EQ(tiles(), before);
  run(Call(several_tiles), {.device = "cpu,fake:0,fake:1,fake:2"});
  for (const int device : {0, 1, 2}) EXPECT_GT(tiles()[device], before[device]);
}

TEST_F(Sharing, ADeviceThatBreaksAtAnyMomentHasItsTilesRedoneOrLeavesCUntouched) {
  const Call call(several_tiles);
  const Bytes expected = cpu_result(call);
  set_budgets(small_budget);
  fake(0).lifetime = 1000000;
  run(Call(several_tiles), {.device = "fake"});
  const Index moments = 1000000 - fake(0).lifetime;
  const Index stride = effort() < 1 ? 11 : 1;
  int refused = 0;
  for (Index lifetime = 0; lifetime < moments && !HasFailure(); lifetime += (lifetime < 100 ? 1 : 7) * stride) {
    SCOPED_TRACE(lifetime);
    for (const char* device : {"fake:0,cpu", "fake:0,fake:1"}) {
      fake(0).lifetime = lifetime;
      EXPECT_TRUE(passes(check(call, {.device = device}, expected)));
    }
    // Alone, it is an error until the first tile is in C; after that the CPU finishes.
    fake(0).lifetime = lifetime;
    tilemul_status status{};
    const Bytes result = call.result_of([&] { status = run(call, {.device = "fake"}); });
    EXPECT_TRUE(result == (status == TILEMUL_OK ? expected : call.stored_c.contents()));
    if (status == TILEMUL_OK) continue;
    EXPECT_EQ(status, TILEMUL_DEVICE_ERROR);
    EXPECT_TRUE(contains(tilemul_last_error(), "fake:0: it fell off the bus"));
    ++refused;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 100);
  EXPECT_EQ(counters(0).held_bytes, fake(0).allocated);
}

TEST_F(Sharing, ADeviceWithLittleFreeMemoryTakesSmallerTilesAndOneWithNoneIsAnError) {
  const Call call({.type = TILEMUL_FLOAT32, .m = 300, .n = 300, .k = 600, .beta = 1});
  set_budgets(1000);
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, call.stored_c.contents(), TILEMUL_OUT_OF_MEMORY)));
  EXPECT_TRUE(contains(tilemul_last_error(), "budget leaves 1000"));
  set_budgets(0);
  fake(0).free_bytes = 0;
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, call.stored_c.contents(), TILEMUL_OUT_OF_MEMORY)));
  EXPECT_TRUE(contains(tilemul_last_error(), "fake:0: out of memory"));
  EXPECT_TRUE(passes(check(call, {.device = "fake,cpu"}, cpu_result(call))));
  fake(0).free_bytes = 2 * small_budget;
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, cpu_result(call))));
}

TEST_F(Sharing, AnUnknownDeviceOrTypeGetsAnErrorThatListsWhatThereIs) {
  const Call call({.m = 3, .n = 3, .k = 3});
  for (const char* device : {"tpu", "fake:4", "fake:-1", "fake:", "fake:0x", "cpu,", "cpu,auto", "cpu:0"}) {
    EXPECT_TRUE(passes(check(call, {.device = device}, call.stored_c.contents(), TILEMUL_INVALID_ARGUMENT)));
    EXPECT_TRUE(contains(tilemul_last_error(), "only: cpu fake:0 fake:1 fake:2 fake:3"));
  }
  EXPECT_TRUE(passes(check(call, {.device = "cpu,fake:2"}, call.stored_c.contents(), TILEMUL_INVALID_ARGUMENT)));
  EXPECT_TRUE(contains(tilemul_last_error(), "fake:2 does not multiply float64, only: float32"));
}

TEST_F(Sharing, ADeviceWithOtherBitsIsNotAdmitted) {
  const Call call({.m = 200, .n = 9, .k = 9});
  EXPECT_TRUE(passes(check(call, {.device = "fake:3"}, call.stored_c.contents(), TILEMUL_DEVICE_ERROR)));
  EXPECT_TRUE(contains(tilemul_last_error(), "fake:3 does not give the CPU's bits in float64"));
  EXPECT_TRUE(passes(check(call, {.device = "fake:3,fake:1"}, cpu_result(call))));
  EXPECT_EQ(counters(3).tiles, 0);
}

TEST_F(Sharing, IntegersAreSharedButADevicesOwnArithmeticIsNot) {
  Random random = seeded(84);
  constexpr Index n = 150;
  std::vector<std::uint8_t> bytes(2 * n * n);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.next());
  const auto run_as = [&](tilemul_type a_type, tilemul_type b_type, tilemul_type c_type, const Options& options) {
    std::vector<std::int32_t> c(n * n, 1);
    tilemul_matrix a = tilemul_strided(a_type, bytes.data(), n, 70, 70, 1);
    a.zero_point = 5;
    const tilemul_matrix b = tilemul_strided(b_type, bytes.data(), 70, n, 1, 99);
    const tilemul_matrix out = tilemul_strided(c_type, c.data(), n, n, 1, n);
    const std::int32_t scalar = 0x3f800000;  // 1 as a float
    const tilemul_options raw = detail::raw(options);
    const Index before[] = {counters(0).tiles, counters(1).tiles};
    const tilemul_status status = tilemul_gemm(&scalar, &a, &b, &scalar, &out, &raw);
    return std::tuple(status, counters(0).tiles > before[0], counters(1).tiles > before[1],
                      status == TILEMUL_OK && c_type == TILEMUL_INT32 ? c : decltype(c)());
  };
  const Options all{.device = "cpu,fake:1,fake:0"};
  const auto exact = std::get<3>(run_as(TILEMUL_UINT8, TILEMUL_INT8, TILEMUL_INT32, {}));
  const std::vector<std::int32_t> any;
  EXPECT_EQ(run_as(TILEMUL_UINT8, TILEMUL_INT8, TILEMUL_INT32, all), std::tuple(TILEMUL_OK, true, true, exact));
  EXPECT_EQ(run_as(TILEMUL_FLOAT16, TILEMUL_FLOAT16, TILEMUL_FLOAT32, all), std::tuple(TILEMUL_OK, false, true, any));
  EXPECT_EQ(run_as(TILEMUL_UINT8, TILEMUL_INT4, TILEMUL_INT32, all),
            std::tuple(TILEMUL_INVALID_ARGUMENT, false, false, any));
  EXPECT_EQ(run_as(TILEMUL_UINT8, TILEMUL_INT4, TILEMUL_INT32, {.device = "auto"}),
            run_as(TILEMUL_UINT8, TILEMUL_INT4, TILEMUL_INT32, {}));
}

TEST_F(Sharing, Tf32ReachesADeviceOnlyOnRequest) {
  const Call call(several_tiles);
  std::int32_t seen = -1;
  fake(0).after_product = [&](const tilemul_plugin_product& product) { seen = product.arithmetic; };
  for (const Arithmetic arithmetic : {Arithmetic::tf32, Arithmetic::native}) {
    run(call, {.arithmetic = arithmetic, .device = "fake"});
    EXPECT_EQ(seen, static_cast<int>(arithmetic));
  }
}

TEST_F(Sharing, AnotherRoundingModeKeepsAProductOnTheCpu) {
  const Call call(several_tiles);
  const Index tiles = counters(0).tiles;
  std::fesetround(FE_UPWARD);
  EXPECT_TRUE(passes(check(call, {.device = "fake"}, cpu_result(call))));
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(counters(0).tiles, tiles);
}

TEST_F(Sharing, ManyThreadsShareTheDevices) {
  std::vector<std::jthread> threads;
  for (std::uint64_t seed = 0; seed < 8; ++seed)
    threads.emplace_back([seed] {
      const Call call({.m = 140, .n = 70, .k = 50, .beta = 1, .seed = seed});
      const char* device = seed % 2 == 0 ? "fake:0,fake:1" : "fake:1,cpu,fake:0";
      for (int i = 0; i < 5; ++i) EXPECT_TRUE(passes(check(call, {.device = device}, cpu_result(call))));
    });
}

TEST_F(Sharing, AForkedChildMultipliesOnTheCpu) {
  const Call call(several_tiles);
  const Bytes expected = cpu_result(call);
  const pid_t child = fork();
  if (child == 0) {
    fake(0).lifetime = 0;
    tilemul_stream* stream = nullptr;
    _exit(check(call, {.threads = 1, .device = "fake"}, expected).empty() &&
                  tilemul_stream_create("fake", &stream) == TILEMUL_DEVICE_ERROR
              ? 0
              : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Sharing, APlanKeepsItsDevicesAndShowsItsSplit) {
  Random random = seeded(74);
  const auto a = random_matrix<double>(70, 30, random), b = random_matrix<double>(30, 900, random);
  Matrix<double> c(70, 900);
  const Plan<double> plan(1, a.view(), b.view(), 0, c.view(), {.device = std::string("fake:1,cpu").c_str()});
  const std::vector<tilemul_share> shares = plan.shares();
  ASSERT_EQ(shares.size(), 2);
  EXPECT_STREQ(shares[0].device, "fake:1");
  EXPECT_EQ(shares[0].columns + shares[1].columns, 900);
  EXPECT_EQ(shares[1].first_column, shares[0].columns);
  const Index tiles = counters(1).tiles;
  plan(a.data(), b.data(), c.data());
  EXPECT_GT(counters(1).tiles, tiles);
  EXPECT_TRUE(same_bits(c, matmul(a.view(), b.view())));
}

}  // namespace
}  // namespace tilemul::test
