// Life in another program. Each test runs in a child that has not used the library yet, so it may set variables, lower
// limits and exit. This program has no xerbla.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <latch>
#include <thread>

#include "blas_call.hpp"
#include "matchers.hpp"
#include "ops/trial.hpp"
#include "tilemul/tilemul.hpp"

namespace {

std::atomic<int> threads_allowed = INT_MAX;
std::atomic<int> threads_refused = 0;

}  // namespace

// Stands before glibc's, since root is exempt from RLIMIT_NPROC.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                              void* argument) {
  if (threads_allowed-- <= 0) {
    ++threads_refused;
    return EAGAIN;
  }
  static const auto next = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return next(thread, attributes, start, argument);
}

namespace tilemul::test {
namespace {

using namespace std::chrono_literals;
using testing::internal::CaptureStderr;
using testing::internal::GetCapturedStderr;

void in_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(300);  // turns a hang into a failure
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << "the child ended with " << (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a failure");
}

/// A number from /proc/self/status; sizes are in KiB.
Index status(const std::string& field) {
  std::ifstream file("/proc/self/status");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(field + ':')) return std::stoll(line.substr(field.size() + 1));
  throw std::runtime_error("no " + field + " in /proc/self/status");
}

/// A product that is worth several threads, with its result.
struct Product {
  Call call{{.m = 200, .n = 200, .k = 150, .dense = true}};
  Bytes expected = call.result_of([this] { call.run_reference(); });

  testing::AssertionResult is_right(int threads) const {
    return passes(call.check(expected, [&] { call.run(threads); }));
  }
};

TEST(Pool, StartsWithTheFirstProductThatIsWorthIt) {
  in_child([] {
    EXPECT_TRUE(passes(Call({.m = 8, .n = 8, .k = 8}).check({16})));
    EXPECT_TRUE(Product().is_right(1));
    EXPECT_EQ(status("Threads"), 1);
    EXPECT_TRUE(Product().is_right(3));
    EXPECT_EQ(status("Threads"), 3);
  });
}

TEST(Pool, SleepsWhenIdle) {
  in_child([] {
    const Product product;
    product.call.run(2);
    // Processor time does not depend on the machine's load. A spinning worker would use all of the pause.
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(200ms);
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  });
}

TEST(Pool, CarriesOnWithTheThreadsThatItCanHave) {
  for (const int allowed : {0, 2})
    in_child([&] {
      threads_allowed = allowed;
      for (const Routine routine : all_routines)
        for (const Shapes shapes : {Shapes::large, Shapes::deep})
          for_random_specs(routine, shapes, 1e7, [](const Spec& spec) {
            EXPECT_TRUE(passes(Call(spec).check({8})));
            return !HasFailure();
          });
      EXPECT_TRUE(Product().is_right(8));
      EXPECT_GT(threads_refused, 0);
      EXPECT_EQ(status("Threads"), 1 + allowed);
    });
}

TEST(Pool, ServesTwoHundredCallersWithoutMoreThreads) {
  in_child([] {
    constexpr int callers = 200;
    set_num_threads(4);
    const Call call({.interface = Interface::cblas_row_major,
                     .type = TILEMUL_FLOAT32,
                     .m = 100'000,
                     .n = 3,
                     .k = 3,
                     .dense = true});
    const Bytes expected = call.result_of([&] { call.run_reference(); });
    std::latch start(callers);
    std::vector<std::thread> threads(callers);
    for (std::thread& thread : threads)
      thread = std::thread([&] {
        Call mine = call;
        mine.stored_c = Operand(call.c, 1, true);
        start.arrive_and_wait();
        mine.run();
        EXPECT_TRUE(passes(mine.stored_c.difference(expected)));
      });
    for (std::thread& thread : threads) thread.join();
    EXPECT_LE(INT_MAX - threads_allowed, callers + 3);
  });
}

TEST(Pool, WorkersLeaveSignalsToTheProgramsThreads) {
  in_child([] {
    EXPECT_TRUE(Product().is_right(3));
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    kill(getpid(), SIGUSR1);
    EXPECT_EQ(sigwaitinfo(&signals, nullptr), SIGUSR1);
  });
}

TEST(Fork, AfterAThreadedCallBothSidesKeepTheirThreads) {
  in_child([] {
    const Product product;
    EXPECT_TRUE(product.is_right(4));
    in_child([&] {
      EXPECT_TRUE(product.is_right(4));
      EXPECT_GT(status("Threads"), 1);
      in_child([&] { EXPECT_TRUE(product.is_right(4)); });
    });
    EXPECT_TRUE(product.is_right(4));
  });
}

TEST(Fork, DuringAnotherThreadsCallBothSidesCarryOn) {
  in_child([] {
    const Product mine;
    const Product theirs;
    std::atomic<bool> stop = false;
    std::thread other([&] {
      while (!stop) theirs.call.run(3);
    });
    for (int round = 0; round < 20; ++round) in_child([&] { EXPECT_TRUE(mine.is_right(3)); });
    stop = true;
    other.join();
    EXPECT_TRUE(passes(theirs.call.stored_c.difference(theirs.expected)));
  });
}

TEST(Exit, DuringAnotherThreadsCallEndsCleanly) {
  for (int round = 0; round < 10; ++round)
    in_child([&] {
      const Product product;
      std::thread([&] {
        for (;;) product.call.run(3);
      }).detach();
      std::this_thread::sleep_for(round * 700us);
      std::exit(0);
    });
}

struct MultipliesWhenDestroyed {
  Product product;
  ~MultipliesWhenDestroyed() {
    if (!product.is_right(3)) _exit(1);
  }
};

TEST(Exit, StaticAndThreadLocalDestructorsMayMultiply) {
  in_child([] {
    // Made before the library's own state, so destroyed after it.
    static const MultipliesWhenDestroyed at_exit;
    std::thread([] {
      thread_local const MultipliesWhenDestroyed at_thread_exit;
      at_thread_exit.product.call.run(3);
    }).join();
    at_exit.product.call.run(3);
    std::exit(0);
  });
}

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

TEST(Limits, NarrowCallsNeedNeitherALargeStackNorScratchMemory) {
  for (const bool has_memory : {true, false})
    in_child([&] {
      on_small_stack([&] {
        rlimit limit{};
        getrlimit(RLIMIT_AS, &limit);
        const rlimit during = {has_memory ? limit.rlim_cur : 0, limit.rlim_max};
        Random random = seeded(640);
        for (int round = 0; round < 100; ++round) {
          Trial trial;
          std::thread([&] { trial = random_trial(random); }).join();  // whose scratch, for packing, ends with it
          ASSERT_TRUE(passes(trial.check(random.pick({1, 3}), [&](const auto& run) {
            setrlimit(RLIMIT_AS, &during);
            run();
            setrlimit(RLIMIT_AS, &limit);
          })));
        }
      });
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

struct Start {
  tilemul_info info;
  std::string messages;
};

/// Sets the variables, and makes the process's first calls.
Start start_with(std::initializer_list<std::pair<const char*, const char*>> variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  CaptureStderr();
  EXPECT_TRUE(Product().is_right(0));
  EXPECT_TRUE(Product().is_right(0));
  return {info(), GetCapturedStderr()};
}

Index lines(const std::string& text) { return std::count(text.begin(), text.end(), '\n'); }

TEST(Settings, TheDefaultIsSilentAndUsesTheUsableCpus) {
  in_child([] {
    const Start start = start_with({});
    EXPECT_EQ(start.messages, "");
    EXPECT_EQ(start.info.threads, start.info.usable_cpus);
    EXPECT_EQ(start.info.batch_invariant, 0);
  });
}

TEST(Settings, OurThreadCountComesBeforeOpenMps) {
  in_child([] { EXPECT_EQ(start_with({{"TILEMUL_NUM_THREADS", "3"}, {"OMP_NUM_THREADS", "5"}}).info.threads, 3); });
  in_child([] { EXPECT_EQ(start_with({{"OMP_NUM_THREADS", "5"}}).info.threads, 5); });
  in_child([] { EXPECT_EQ(start_with({{"OMP_NUM_THREADS", "5,2"}}).info.threads, 5); });
}

TEST(Settings, ABadThreadCountGetsOneWarning) {
  for (const char* value : {"many", "-2", "3x", "0"})
    in_child([&] {
      const Start start = start_with({{"TILEMUL_NUM_THREADS", value}});
      EXPECT_EQ(start.info.threads, start.info.usable_cpus) << value;
      EXPECT_EQ(lines(start.messages), 1) << value;
      EXPECT_TRUE(contains(start.messages, "TILEMUL_NUM_THREADS"));
    });
}

TEST(Settings, AnUnknownInstructionSetGetsOneWarningWithTheChoices) {
  in_child([] {
    const Start start = start_with({{"TILEMUL_ISA", "abacus"}});
    EXPECT_EQ(lines(start.messages), 1);
    for (const char* part : {"tilemul: ", "abacus", "portable", start.info.isa})
      EXPECT_TRUE(contains(start.messages, part));
    EXPECT_TRUE(std::string(start.info.supported_isas).starts_with(start.info.isa));
  });
}

cpu_set_t affinity() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  return cpus;
}

TEST(Settings, AProcessBoundToOneCpuUsesOneThread) {
  in_child([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(start_with({}).info.threads, 1);
    EXPECT_EQ(status("Threads"), 1);
  });
}

TEST(Settings, PinningLeavesTheCallerFree) {
  in_child([] {
    const cpu_set_t before = affinity();
    EXPECT_EQ(start_with({{"TILEMUL_PIN", "1"}, {"TILEMUL_NUM_THREADS", "5"}}).messages, "");
    const cpu_set_t after = affinity();
    EXPECT_TRUE(CPU_EQUAL(&before, &after));
  });
}

TEST(BadArgument, WithoutAnXerblaIsPrintedAndTheCallReturns) {
  for (const Interface interface : blas_interfaces)
    for (const Spelling& spelling : spellings(interface))
      in_child([&] {
        const Call call({.interface = interface, .m = 5, .n = 5, .k = 5});
        BlasCall blas(call);
        blas.spelling = spelling;
        blas.lda = 3;
        CaptureStderr();
        EXPECT_TRUE(passes(call.check(call.stored_c.contents(), [&] { blas.run(); })));
        const std::string message = GetCapturedStderr();
        for (const char* part : {"dgemm", "lda", "3", "5"}) EXPECT_TRUE(contains(message, part));
      });
}

}  // namespace
}  // namespace tilemul::test
