// The library's own schedule of shared panels, on recorded machines and in simulated time. Each worker is a thread, but
// only the one with the earliest clock runs, and its steps only move that clock. Memory has no limit in this model.
#include <cstdio>
#include <deque>
#include <semaphore>
#include <thread>

#include "cpu/gemm/cost.hpp"
#include "cpu/gemm/shared_panels.hpp"
#include "cpu/gemm/teams.hpp"
#include "kernels/select.hpp"
#include "random.hpp"
#include "runtime/recorded.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal::cpu {
namespace {

class Simulation {
 public:
  struct Outcome {
    double busy;                  // the share of the workers' time that is spent on copies and tiles
    double efficiency;            // the share of their speed that is spent on tiles
    double local;                 // the share of the tiles whose B was packed in their own domain
    double fastest_over_slowest;  // in work done
  };

  /// Worker i runs on the i-th of the topology's CPUs, or on the one that `place` gives.
  static Outcome run(const Problem& problem, const Plan& plan, const Machine& machine,
                     const std::function<int(int)>& place) {
    Simulation simulation(*machine.topology, plan.threads, place);
    current = &simulation;
    const Steps steps{prepare_a, pack_b, multiply, await};
    const Job job{.kernel = *machine.kernel, .plan = plan, .problem = problem, .steps = &steps};
    const Workspace memory(SharedPanels::bytes(plan, problem.type));
    SharedPanels schedule(job, memory.data());
    std::vector<std::jthread> threads;
    for (Worker& worker : simulation.workers_)
      threads.emplace_back([&] {
        worker.turn.acquire();
        schedule.work(worker.domain, nullptr);
        worker.ended = true;
        simulation.pass_turn();
      });
    simulation.pass_turn();
    threads.clear();
    return simulation.outcome(problem);
  }

 private:
  static constexpr double copy_bytes_per_cycle = 4, noise = 0.1, waking_cycles = 100'000;

  struct Worker {
    int domain = 0;
    double speed = 1, clock = 0, working = 0, tile_cycles = 0;
    const Counter* awaited = nullptr;
    Index least = 0;
    bool ended = false;
    std::binary_semaphore turn{0};
  };

  Simulation(const Topology& topology, int threads, const std::function<int(int)>& place) : workers_(threads) {
    std::map<int, int> sharers;
    for (int i = 0; i < threads; ++i) ++sharers[topology.cpus[place(i)].core];
    for (int i = 0; i < threads; ++i) {
      const Topology::Cpu& cpu = topology.cpus[place(i)];
      workers_[i].domain = topology.domain_of(cpu.number);
      workers_[i].speed = cpu.speed / topology.cpus[0].speed / static_cast<float>(sharers[cpu.core]);
      workers_[i].clock = i == 0 ? 0 : waking_cycles * std::abs(random_.real());
    }
  }

  void pass_turn() {
    const double now = running_ != nullptr ? now_ : 0;
    running_ = nullptr;
    for (Worker& worker : workers_) {
      if (worker.awaited != nullptr && worker.awaited->value() >= worker.least) {
        worker.awaited = nullptr;
        worker.clock = now;
      }
      if (!worker.ended && worker.awaited == nullptr && (running_ == nullptr || worker.clock < running_->clock))
        running_ = &worker;
    }
    if (running_ == nullptr) {
      if (!std::ranges::all_of(workers_, &Worker::ended)) std::terminate();  // a deadlock
      return;
    }
    now_ = running_->clock;
    running_->turn.release();
  }

  void yield() {
    Worker& self = *running_;
    pass_turn();
    self.turn.acquire();
  }

  void spend(double cycles) {
    const double time = cycles / running_->speed * (1 + noise * random_.real());
    running_->clock += time;
    running_->working += time;
    yield();
  }

  static double volume(Range one, Range other) { return static_cast<double>(one.size() * other.size()); }
  static void copy(const Job& job, Range across, Range depth) {
    current->spend(volume(across, depth) * static_cast<double>(size_of(job.problem.type)) / copy_bytes_per_cycle);
  }

  static Micropanels prepare_a(const Job& job, const Block& block, Byte* /*buffer*/) {
    copy(job, block.rows, block.depth);
    return {};
  }

  static void pack_b(const Job& job, const Block& block, Byte* panel) {
    if (block.columns.empty()) return;
    auto& pieces = current->panels_[panel];
    std::erase_if(pieces, [&](const auto& piece) {
      return piece.first.depth.begin != block.depth.begin || piece.first.panel_begin != block.panel_begin;
    });
    const int domain = current->running_->domain;
    copy(job, block.columns, block.depth);
    pieces.emplace_back(block, domain);
  }

  static void multiply(const Job& job, const Block& block, const Micropanels& /*a*/, Byte* panel) {
    double stored = 0;
    for (Index j = block.columns.begin; j < block.columns.end; ++j)
      stored += volume(job.problem.c.stored_rows(block.rows, {j, j + 1}), block.depth);
    Index packed = 0;
    for (const auto& [piece, domain] : current->panels_[panel]) {
      const Index columns = std::max<Index>(overlap(piece.columns, block.columns).size(), 0);
      if (piece.depth.begin == block.depth.begin) packed += columns;
      if (domain == current->running_->domain)
        current->local_terms_ += stored * static_cast<double>(columns) / static_cast<double>(block.columns.size());
    }
    EXPECT_EQ(packed, block.columns.size()) << "its part of B is not in the panel";
    current->terms_ += stored;
    const double cycles = stored * static_cast<double>(parts_of(job.problem.type)) / job.kernel.lanes / rates::pipes;
    current->running_->tile_cycles += cycles;
    current->spend(cycles);
  }

  static void await(const Counter& counter, Index least) {
    if (counter.value() >= least) return;
    current->running_->awaited = &counter;
    current->running_->least = least;
    current->yield();
  }

  Outcome outcome(const Problem& problem) const {
    const Index elements = problem.c.general() ? problem.m * problem.n : problem.m * (problem.m + 1) / 2;
    EXPECT_EQ(terms_, static_cast<double>(elements * problem.k));
    double working = 0, tiles = 0, speed = 0;
    for (const Worker& worker : workers_) {
      working += worker.working;
      tiles += worker.tile_cycles;
      speed += worker.speed;
    }
    return {working / now_ / static_cast<double>(workers_.size()), tiles / now_ / speed, local_terms_ / terms_,
            std::ranges::max_element(workers_, {}, &Worker::speed)->tile_cycles /
                std::ranges::min_element(workers_, {}, &Worker::speed)->tile_cycles};
  }

  static inline Simulation* current = nullptr;

  test::Random random_{1};
  std::deque<Worker> workers_;
  Worker* running_ = nullptr;
  double now_ = 0, terms_ = 0, local_terms_ = 0;
  std::map<Byte*, std::vector<std::pair<Block, int>>> panels_;  // the pieces that each holds, and who packed them
};

/// For float64, whether or not this CPU can run it. Other architectures have their best.
const TileKernels& avx2_kernel() {
  const InstructionSets sets = instruction_sets();
  auto set = std::ranges::find(sets, std::string_view("avx2"), &InstructionSet::name);
  if (set == sets.end()) set = std::ranges::find_if(sets, &InstructionSet::blas);
  return (*set->blas->tiles)[Type::float64];
}

Simulation::Outcome simulate(const std::string& name, int threads, Index m, Index n, Index k, bool triangle = false,
                             const std::function<int(int)>& place = std::identity()) {
  const Topology& topology = recorded(name);
  const Machine machine{&avx2_kernel(), topology.team(1).caches, threads, &topology};
  const auto matrix = [](Index rows, Index columns) { return dense(Type::float64, rows, columns, nullptr, rows * 8); };
  const Problem problem = problem_of(1, matrix(m, k), matrix(n, k).transposed(), 0,
                                     matrix(m, n).with(triangle ? Structure::symmetric : Structure::general, true));
  const Plan plan = make_plan(problem, machine);
  EXPECT_EQ(plan.threads, threads);
  EXPECT_EQ(plan.region_rows * plan.region_columns, std::min(threads, topology.domains));
  if (plan.schedule != Schedule::shared || plan.transposed || !plan.packs_b) {
    ADD_FAILURE() << name << " does not share panels for " << m << " x " << n << " x " << k;
    return {};
  }
  const Simulation::Outcome outcome = Simulation::run(problem, plan, machine, place);
  EXPECT_GT(outcome.busy, 0.95) << name;
  std::printf("%-14s %3d workers, %5ld x %5ld x %5ld%s: %3.0f%% busy, %3.0f%% in tiles, %3.0f%% local\n", name.c_str(),
              threads, m, n, k, triangle ? " triangle" : "", 100 * outcome.busy, 100 * outcome.efficiency,
              100 * outcome.local);
  return outcome;
}

TEST(SimulatedSchedule, Keeps64WorkersBusyWithPanelsOfTheirOwnCache) {
  const auto spread = [](int i) { return 2 * i; };
  for (const auto& outcome : {simulate("epyc_7763", 64, 4000, 4000, 4000, false, spread),
                              simulate("arm_128", 64, 4000, 4000, 4000, false, spread),
                              simulate("epyc_7763", 64, 12000, 12000, 256, false, spread),
                              simulate("epyc_7763", 64, 8000, 8000, 1000, true, spread)}) {
    EXPECT_GT(outcome.efficiency, 0.9);
    EXPECT_GT(outcome.local, 0.9);
  }
}

TEST(SimulatedSchedule, KeepsThemBusyWhereverTheSystemPutsThem) {
  EXPECT_GT(simulate("epyc_7763", 64, 4000, 4000, 4000).efficiency, 0.9) << "on half of the caches";
  EXPECT_GT(
      simulate("epyc_7763", 64, 4000, 4000, 4000, false, [](int i) { return i < 32 ? i : 3 * i - 64; }).efficiency, 0.9)
      << "unevenly";
}

TEST(SimulatedSchedule, ServesWholeServers) {
  for (const auto& outcome : {simulate("epyc_9654", 192, 8000, 8000, 2000), simulate("xeon_6230", 80, 4000, 4000, 4000),
                              simulate("power7", 256, 8000, 8000, 1000)}) {
    EXPECT_GT(outcome.efficiency, 0.9);
    EXPECT_GT(outcome.local, 0.9);
  }
}

TEST(SimulatedSchedule, GivesFastWorkersMoreTiles) {
  for (const auto& outcome : {simulate("core_i7_1370p", 14, 3000, 3000, 3000), simulate("gb10", 20, 3000, 3000, 3000),
                              simulate("xeon_6230", 60, 4000, 4000, 4000)}) {
    EXPECT_GT(outcome.efficiency, 0.9);
    EXPECT_GT(outcome.fastest_over_slowest, 1.2);
  }
}

TEST(RecordedPlans, CutShortProductsFinerOnlyForUnevenCores) {
  const auto parts_each = [](const std::string& name, int threads) {
    const Topology& topology = recorded(name);
    const Matrix square = dense(Type::float64, 700, 700, nullptr, 5600);
    const Problem problem = problem_of(1, square.column_block({0, 100}), square.row_block({0, 100}), 1, square);
    const Machine machine{&avx2_kernel(), topology.team(1).caches, 1, &topology};
    const Plan plan = plan_team(make_plan(problem, machine), problem, machine, threads).plan;
    return plan.grid_rows * plan.grid_columns / plan.threads;
  };
  EXPECT_EQ(parts_each("xeon_6230", 40), 1);
  EXPECT_GT(parts_each("xeon_6230", 44), 1);
}

}  // namespace
}  // namespace tilemul::internal::cpu
