// Races pdgemm and the native API against ScaLAPACK over OpenBLAS, in one run. See docs/internals/benchmarks.md.
//
//     mpirun -n 2 race_scalapack ROUNDS M N K [M N K ...]
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "blacs.hpp"
#include "tilemul/mpi.hpp"

namespace {

using namespace tilemul;

int rank = 0, ranks = 1, rounds = 1;

Dl_info home_of(const char* symbol) {
  Dl_info found{};
  dladdr(dlsym(RTLD_DEFAULT, symbol), &found);
  return found;
}

void fill(double* data, Index count) {
  for (Index i = 0; i < count; ++i) data[i] = static_cast<double>((i * 2654435761U + rank) % 2039) / 1019 - 1;
}

/// A product with its own matrices, and its best time so far.
struct Contender {
  std::string name;
  std::function<void()> multiply;
  double seconds = INFINITY;
};

struct Local {
  Local(const BlacsGrid& grid, int rows, int columns, int block) {
    const int ld = std::max(1, static_cast<int>(tilemul_mpi_local_size(rows, block, grid.rows, grid.row)));
    descriptor = {1, grid.context, rows, columns, block, block, 0, 0, ld};
    elements.resize(ld * tilemul_mpi_local_size(columns, block, grid.columns, grid.column));
    fill(elements.data(), std::ssize(elements));
  }

  std::array<int, 9> descriptor{};
  std::vector<double> elements;
};

struct Pblas {
  Pblas(int m, int n, int k, int grid_rows, int block)
      : grid(MPI_COMM_WORLD, grid_rows, ranks / grid_rows),
        a(grid, m, k, block),
        b(grid, k, n, block),
        theirs(grid, m, n, block),
        ours(theirs) {}

  void multiply(PblasGemm* routine, Local& c) const {
    const int one = 1;
    const double alpha = 1, beta = 0;
    routine("N", "N", &c.descriptor[2], &c.descriptor[3], &a.descriptor[3], &alpha, a.elements.data(), &one, &one,
            a.descriptor.data(), b.elements.data(), &one, &one, b.descriptor.data(), &beta, c.elements.data(), &one,
            &one, c.descriptor.data());
  }

  BlacsGrid grid;
  Local a, b, theirs, ours;
};

std::function<void()> native(MPI_Comm comm, int m, int n, int k, const std::array<mpi::Layout, 3>& layouts) {
  const auto make = [&](int rows, int columns, const mpi::Layout& layout) {
    auto matrix = std::make_shared<mpi::Matrix<double>>(comm, rows, columns, layout);
    fill(matrix->local().data(), matrix->local().rows() * matrix->local().columns());
    return matrix;
  };
  const std::array all{make(m, k, layouts[0]), make(k, n, layouts[1]), make(m, n, layouts[2])};
  return [all] { mpi::matmul(*all[0], *all[1], *all[2]); };
}

/// Ranks that are done sleep, lest their spinning slow the others. The slowest rank's time counts.
void take_turn(Contender& contender) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  contender.multiply();
  double seconds = MPI_Wtime() - start;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; usleep(200)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  contender.seconds = std::min(contender.seconds, seconds);
}

void race_shape(int m, int n, int k) {
  auto* our_pdgemm =
      reinterpret_cast<PblasGemm*>(dlsym(dlopen(home_of("tilemul_mpi_gemm").dli_fname, RTLD_LAZY), "pdgemm_"));
  const int widest = (std::min(m, n) + ranks - 1) / ranks;  // of blocks that leave no rank without a part of C
  std::deque<Pblas> layouts;
  std::vector<Contender> theirs, ours;
  for (int rows = 1; rows <= ranks; ++rows)
    for (const int block : {std::min(64, (widest + 1) / 2), std::min(256, widest)}) {
      if (ranks % rows != 0) continue;
      Pblas* on = &layouts.emplace_back(m, n, k, rows, block);
      std::array<char, 64> name{};
      std::snprintf(name.data(), name.size(), "pdgemm, %d x %d, blocks of %d", rows, ranks / rows, block);
      theirs.push_back({name.data(), [on] { on->multiply(pdgemm_, on->theirs); }});
      ours.push_back({name.data(), [on, our_pdgemm] { on->multiply(our_pdgemm, on->ours); }});
    }
  const std::array best = mpi::best_layouts<double>(MPI_COMM_WORLD, m, n, k);
  ours.push_back({"native, best layouts", native(MPI_COMM_WORLD, m, n, k, best)});
  if (const Index slab = (k + 256 * ranks - 1) / (256 * ranks) * 256; k >= 16 * std::max(m, n))
    ours.push_back({"native, one slab a rank",
                    native(MPI_COMM_WORLD, m, n, k, {{{1, ranks, m, slab}, {ranks, 1, slab, n}, best[2]}})});
  // Ranks share caches, memory and a clock budget even if they exchange nothing.
  const int part = (n + ranks - 1) / ranks;
  ours.push_back({"no messages: the ceiling",
                  native(MPI_COMM_SELF, m, part, k, mpi::best_layouts<double>(MPI_COMM_SELF, m, part, k))});
  Contender alone{"", [] {}};
  if (rank == 0) alone.multiply = native(MPI_COMM_SELF, m, n, k, mpi::best_layouts<double>(MPI_COMM_SELF, m, n, k));

  for (int round = 0; round < rounds; ++round) {
    take_turn(alone);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (i < theirs.size()) take_turn(theirs[i]);
      take_turn(ours[i]);
    }
  }
  for (const Pblas& on : layouts)
    if (!std::ranges::equal(on.theirs.elements, on.ours.elements,
                            [&](double x, double y) { return std::abs(x - y) < 1e-11 * k; }))
      throw std::runtime_error("the two products differ");
  if (rank != 0) return;

  const double gigaflops = 2e-9 * m * n * k, their_best = std::ranges::min(theirs, {}, &Contender::seconds).seconds;
  std::printf("\n%d x %d x %d: %.1f GFLOP/s on one rank\n%28s%10s%9s%7s%12s\n", m, n, k, gigaflops / alone.seconds, "",
              "ScaLAPACK", "tilemul", "ratio", "efficiency");
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const double peer = i < theirs.size() ? theirs[i].seconds : their_best, own = ours[i].seconds;
    std::printf("%-28s%10.1f%9.1f%7.2f%11.0f%%\n", ours[i].name.c_str(), gigaflops / peer, gigaflops / own, peer / own,
                100 * alone.seconds / own / ranks);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5 || argc % 3 != 2 ||
      std::any_of(argv + 1, argv + argc, [](const char* word) { return std::atoi(word) < 1; }))
    return std::fputs("usage: race_scalapack ROUNDS M N K [M N K ...]\n", stderr), 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  rounds = std::atoi(argv[1]);
  if (rank == 0)
    std::printf("GFLOP/s on %d ranks, against %s over %s\n", ranks, home_of("pdgemm_").dli_fname,
                home_of("dgemm_").dli_fname);
  for (int i = 2; i < argc; i += 3) race_shape(std::atoi(argv[i]), std::atoi(argv[i + 1]), std::atoi(argv[i + 2]));
  MPI_Finalize();
} catch (const std::exception& error) {
  return std::fprintf(stderr, "%s\n", error.what()), 2;
}
