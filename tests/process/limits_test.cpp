#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <climits>
#include <thread>

#include "child.hpp"
#include "cpu/layers/trial.hpp"
#include "householder.hpp"
#include "matcopy_call.hpp"
#include "named_call.hpp"

namespace tilemul::test {
namespace {

void on_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::max<long>(64 << 10, PTHREAD_STACK_MIN)), 0);
  pthread_attr_setguardsize(&attributes, 1 << 20);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
}

void check_a_sample_of_calls(const std::function<void(const Call&)>& run) {
  for (const Routine routine : all_routines)
    for (const Shapes shapes : all_shapes)
      for_random_specs(routine, shapes, 4e6, [&](const Spec& spec) {
        const Call call(spec);
        EXPECT_TRUE(passes(call.check(call.result_of([&] { call.run_reference(); }), [&] { run(call); })));
        return !testing::Test::HasFailure();
      });
}

using Around = std::function<void(const std::function<void()>&)>;

/// Runs `test` twice, in a child and on a small stack. The second time, what it passes to `around` can get no memory.
void with_and_without_memory(const std::function<void(bool has_memory, const Around& around)>& test) {
  for (const bool has_memory : {true, false})
    in_child([&] {
      on_small_stack([&] {
        rlimit limit{};
        getrlimit(RLIMIT_AS, &limit);
        const rlimit during = {has_memory ? limit.rlim_cur : 0, limit.rlim_max};
        test(has_memory, [&](const std::function<void()>& call) {
          setrlimit(RLIMIT_AS, &during);
          call();
          setrlimit(RLIMIT_AS, &limit);
        });
      });
    });
}

TEST(Limits, AStackOf64KiBIsEnough) {
  in_child([] { on_small_stack([] { check_a_sample_of_calls([](const Call& call) { call.run(3); }); }); });
}

TEST(Limits, WithoutScratchMemoryTheBitsAreTheSame) {
  in_child([] {
    on_small_stack([] {
      rlimit limit{};
      getrlimit(RLIMIT_AS, &limit);
      check_a_sample_of_calls([&](const Call& call) {
        const rlimit nothing = {0, limit.rlim_max};
        setrlimit(RLIMIT_AS, &nothing);
        call.run(Random(call.spec.seed).pick({1, 3}));
        setrlimit(RLIMIT_AS, &limit);
      });
    });
  });
}

TEST(Limits, AFirstCallThatReadsTheTopologyNeedsNoLargerStack) {
  for (const char* pin : {"0", "1"})
    in_child([&] {
      setenv("TILEMUL_PIN", pin, 1);
      tilemul_set_num_threads(2);
      on_small_stack([] {
        HouseholderTrial trial{TILEMUL_FLOAT64, 400, 300, 1};
        EXPECT_TRUE(trial.factors("qr", 300));
      });
    });
}

TEST(Limits, TheFastModeNeedsNeitherALargeStackNorScratchMemory) {
  with_and_without_memory([](bool /*has_memory*/, const Around& around) {
    const Call call({.type = TILEMUL_COMPLEX64, .m = 384, .n = 385, .k = 500, .dense = true});
    const auto run = [&] {
      const std::complex<float> one = 1, zero = 0;
      const tilemul_options options = detail::raw(Options{.threads = 2, .arithmetic = Arithmetic::fast});
      EXPECT_EQ(tilemul_gemm(&one, &call.a, &call.b, &zero, &call.c, &options), TILEMUL_OK);
    };
    const Bytes first = call.result_of([&] { around(run); });
    EXPECT_TRUE(passes(call.check(first, run)));
  });
}

TEST(Limits, ATranspositionInPlaceNeedsNeitherALargeStackNorAWorkspace) {
  in_child([] {
    on_small_stack([] {
      rlimit limit{};
      getrlimit(RLIMIT_AS, &limit);
      const rlimit nothing = {0, limit.rlim_max};
      Random random = seeded(764);
      for (int round = 0; round < 1000; ++round) {
        const MatcopyCall call(random, random.pick<Index>({4, 12, 70}));
        ASSERT_TRUE(call.is_right([&] {
          setrlimit(RLIMIT_AS, &nothing);
          call.run();
          setrlimit(RLIMIT_AS, &limit);
        }));
      }
    });
  });
}

TEST(Limits, ReflectorsNeedNeitherALargeStackNorAWorkspace) {
  with_and_without_memory([](bool has_memory, const Around& around) {
    Random random = seeded(737);
    for (const tilemul_type type : all_types)
      for (const Index size : {20, 120}) {
        HouseholderTrial trial{type, size + random.between(0, 30), size + random.between(0, 30), random.next()};
        trial.repeats = has_memory;
        trial.around = around;
        EXPECT_TRUE(trial.factors(random.pick({"qr", "lq", "ql", "rq"}), size));
        EXPECT_TRUE(trial.tridiagonalises(random.one_in(2)));
        EXPECT_TRUE(trial.bidiagonalises());
      }
  });
}

TEST(Limits, NarrowCallsNeedNeitherALargeStackNorScratchMemory) {
  with_and_without_memory([](bool /*has_memory*/, const Around& around) {
    Random random = seeded(640);
    for (int round = 0; round < 100; ++round) {
      Trial trial;
      std::thread([&] { trial = random_trial(random); }).join();  // whose scratch, for packing, ends with it
      ASSERT_TRUE(passes(trial.check(random.pick({1, 3}), around)));
    }
  });
}

TEST(Limits, Levels1And2AndFactorsNeedNeitherALargeStackNorScratchMemory) {
  with_and_without_memory([](bool /*has_memory*/, const Around& around) {
    for_every_named_call({.m = 130, .n = 270, .k = 90, .alpha = 2, .beta = 3}, [&](const NamedCall& call) {
      EXPECT_TRUE(passes(call.check({1, 3}, around)));
    });
  });
}

TEST(Limits, SmallCallsOfLevels1And2StartNoThreadThoughManyAreAllowed) {
  in_child([] {
    const Index before = status("Threads");
    tilemul_set_num_threads(64);
    for (const Index n : {5, 23})
      for_every_named_call({.m = n, .n = n, .k = 4}, [](const NamedCall& call) { call.run(); });
    EXPECT_EQ(status("Threads"), before);
  });
}

TEST(Limits, ScratchStaysUnder16MiBPlus4MiBAThread) {
  const std::vector<Spec> specs = {
      {.m = 300, .n = 20'000, .k = 300},
      {.m = 20'000, .n = 300, .k = 300, .op_a = Op::transpose},
      {.m = 48, .n = 48, .k = 100'000},
      {.routine = Routine::symm, .m = 2500, .n = 50},
      {.routine = Routine::syr2k, .m = 2500, .k = 50},
      {.routine = Routine::trsm, .m = 2500, .n = 50},
      {.routine = Routine::trmm, .m = 300, .n = 20'000},
      {.routine = Routine::gemv, .interface = Interface::fortran, .m = 1, .k = 4'000'000, .op_a = Op::transpose}};
  for (Spec spec : specs) {
    spec.dense = true;
    const Call call(spec);
    for (const int threads : {1, 4})
      in_child([&] {
        std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
        const Index before = status("VmHWM");
        call.run(threads);
        EXPECT_LT(status("VmHWM") - before, (16 + 4 * threads) << 10) << describe(spec);
      });
  }
}

TEST(Limits, ScratchIsNotLeftBehindByCallersThatEnd) {
  in_child([] {
    const Product product;
    const auto call_from_new_thread = [&] { std::thread([&] { product.call.run(1); }).join(); };
    call_from_new_thread();
    const Index before = status("VmSize");
    for (int round = 0; round < 100; ++round) call_from_new_thread();
    EXPECT_LT(status("VmSize") - before, 16 << 10);
  });
}

TEST(Limits, AMatrixMayHaveMoreThan2To31Elements) {
  in_child([] {
    constexpr Index n = 46341;
    Call call({.routine = Routine::gemv, .interface = Interface::fortran, .type = TILEMUL_FLOAT32, .dense = true});
    // Untouched pages read as zeros and take no memory.
    call.stored_a = Operand(tilemul_strided(TILEMUL_FLOAT32, nullptr, n, n, 1, n), 1, false);
    madvise(call.stored_a.view.data, n * n * sizeof(float), MADV_HUGEPAGE);
    call.stored_b = Operand(tilemul_strided(TILEMUL_FLOAT32, nullptr, n, 1, 1, 0), 1, true);
    call.stored_c = Operand(call.stored_b.view, 1, true);
    call.make_views();
    set(call.a, n - 1, n - 1, 3);
    set(call.b, n - 1, 0, 5);
    for (const Op op : {Op::none, Op::transpose}) {
      call.spec.op_a = op;
      set(call.c, n - 1, 0, 0);
      call.run();
      EXPECT_EQ(get(call.c, n - 1, 0), 15.0);
    }
  });
}

TEST(Limits, APackedTriangleMayHaveMoreThan2To31Elements) {
  in_child([] {
    constexpr int n = 65600, one = 1;
    constexpr Index elements = Index{n} * (n + 1) / 2;
    const Operand a(tilemul_strided(TILEMUL_FLOAT32, nullptr, elements, 1, 1, 0), 1, false);
    madvise(a.view.data, elements * sizeof(float), MADV_HUGEPAGE);
    set(a.view, elements - 1, 0, 3);
    for (const auto& [uplo, trans] : {std::pair("U", "N"), std::pair("L", "T")}) {
      std::vector<float> x(n, 5);
      invoke(spellings(Interface::fortran).front(), "stpmv", uplo, trans, "N", &n, a.view.data, x.data(), &one);
      EXPECT_EQ(x.back(), 15);
    }
  });
}

}  // namespace
}  // namespace tilemul::test
