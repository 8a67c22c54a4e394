// Races pdgemm and the native API against ScaLAPACK over OpenBLAS, in one run. See docs/clusters.md.
//
//     mpirun -n 2 race_scalapack ROUNDS M N K [M N K ...]
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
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

/// The best time of each, until the last rank is done. They take turns.
std::vector<double> race(const std::vector<std::function<void()>>& contenders, MPI_Comm comm = MPI_COMM_WORLD) {
  std::vector<double> best(contenders.size(), INFINITY);
  for (int round = 0; round < rounds; ++round)
    for (std::size_t i = 0; i < best.size(); ++i) {
      MPI_Barrier(comm);
      const double start = MPI_Wtime();
      contenders[i]();
      MPI_Barrier(comm);
      best[i] = std::min(best[i], MPI_Wtime() - start);
    }
  return best;
}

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

/// ScaLAPACK's time, then ours.
std::vector<double> race_pdgemm(int m, int n, int k, int grid_rows, int block) {
  static auto* const ours =
      reinterpret_cast<PblasGemm*>(dlsym(dlopen(home_of("tilemul_mpi_gemm").dli_fname, RTLD_LAZY), "pdgemm_"));
  const BlacsGrid grid(MPI_COMM_WORLD, grid_rows, ranks / grid_rows);
  const Local a(grid, m, k, block), b(grid, k, n, block);
  std::array c{Local(grid, m, n, block), Local(grid, m, n, block)};
  const auto call = [&](PblasGemm* routine, Local& output) {
    const int one = 1;
    const double alpha = 1, beta = 0;
    routine("N", "N", &m, &n, &k, &alpha, a.elements.data(), &one, &one, a.descriptor.data(), b.elements.data(), &one,
            &one, b.descriptor.data(), &beta, output.elements.data(), &one, &one, output.descriptor.data());
  };
  std::vector<double> seconds = race({[&] { call(pdgemm_, c[0]); }, [&] { call(ours, c[1]); }});
  if (!std::ranges::equal(c[0].elements, c[1].elements,
                          [&](double x, double y) { return std::abs(x - y) < 1e-11 * k; })) {
    std::fputs("The two products differ.\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return seconds;
}

double time_native(MPI_Comm comm, int m, int n, int k, const std::array<mpi::Layout, 3>& layouts) {
  mpi::Matrix<double> a(comm, m, k, layouts[0]), b(comm, k, n, layouts[1]), c(comm, m, n, layouts[2]);
  for (const View<double>& local : {a.local(), b.local(), c.local()})
    fill(local.data(), local.rows() * local.columns());
  return race({[&] { mpi::matmul(a, b, c); }}, comm)[0];
}

/// The other ranks sleep meanwhile, lest their spinning slow it down.
double time_one_rank(int m, int n, int k) {
  double seconds =
      rank == 0 ? time_native(MPI_COMM_SELF, m, n, k, mpi::best_layouts<double>(MPI_COMM_SELF, m, n, k)) : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return seconds;
}

void race_shape(int m, int n, int k) {
  const double gigaflops = 2e-9 * m * n * k, alone = time_one_rank(m, n, k);
  const auto show = [&](const char* name, double theirs, double ours) {
    if (rank != 0) return;
    std::printf("%-28s%10.1f%9.1f%7.2f%11.0f%%\n", name, gigaflops / theirs, gigaflops / ours, theirs / ours,
                100 * alone / ours / ranks);
    std::fflush(stdout);
  };
  if (rank == 0)
    std::printf("\n%d x %d x %d: %.1f GFLOP/s on one rank\n%28s%10s%9s%7s%12s\n", m, n, k, gigaflops / alone, "",
                "ScaLAPACK", "tilemul", "ratio", "efficiency");
  const int widest = (std::min(m, n) + ranks - 1) / ranks;  // of blocks that leave no rank without a part of C
  double theirs = INFINITY, ours = INFINITY;
  for (int rows = 1; rows <= ranks; ++rows)
    for (const int block : {std::min(64, (widest + 1) / 2), std::min(256, widest)}) {
      if (ranks % rows != 0) continue;
      const std::vector<double> seconds = race_pdgemm(m, n, k, rows, block);
      std::array<char, 64> name{};
      std::snprintf(name.data(), name.size(), "pdgemm, %d x %d, blocks of %d", rows, ranks / rows, block);
      show(name.data(), seconds[0], seconds[1]);
      theirs = std::min(theirs, seconds[0]), ours = std::min(ours, seconds[1]);
    }
  show("pdgemm, best of each", theirs, ours);
  std::array layouts = mpi::best_layouts<double>(MPI_COMM_WORLD, m, n, k);
  show("native, best layouts", theirs, time_native(MPI_COMM_WORLD, m, n, k, layouts));
  if (k < 16 * std::max(m, n)) return;
  const Index slab = (k + 256 * ranks - 1) / (256 * ranks) * 256;
  layouts = {{{1, ranks, m, slab}, {ranks, 1, slab, n}, layouts[2]}};
  show("native, one slab a rank", theirs, time_native(MPI_COMM_WORLD, m, n, k, layouts));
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
