// The C++ API, on every kind of plan.
#include <cfenv>

#include "ranks.hpp"

namespace tilemul::test {
namespace {

TEST(Native, GivesTheBitsOfTheSerialProductAndSendsThePlansBytes) {
  std::array<int, 6> seen{};
  on_every_count(8, [&]<class T>(T, MPI_Comm comm, Random& random) {
    const Case<T> product(random);
    const int ranks = size_of(comm);
    std::array layouts = mpi::best_layouts<T>(comm, product.m, product.n, product.k);
    const Index kind = random.between(0, 3), slab = 256 * random.between(1, 3);
    for (mpi::Layout& layout : layouts) {
      const int rows = int(random.between(1, ranks));  // some ranks may be left out
      if (kind > 0) layout = {rows, ranks / rows, random.pick({1, 5, 64, 256}), random.pick({1, 5, 64, 256})};
    }
    const auto slabs = [&](bool of_rows) {
      return of_rows ? mpi::Layout{ranks, 1, slab, 1} : mpi::Layout{1, ranks, 1, slab};
    };
    if (kind == 1) layouts[0] = slabs(product.flags[0] != 'N'), layouts[1] = slabs(product.flags[1] == 'N');
    const Index memory = random.one_in(2) ? 0 : random.between(12'000, 40'000) * Index{sizeof(T)};
    const Planned planned = check_native(comm, product, layouts, {memory}, int(random.between(0, ranks - 1)));
    if (!planned) return;
    const auto& [job, plan] = *planned;
    const bool ring = plan.depth.parts > 1, passes = plan.row_passes(job) * plan.column_passes(job) > 1;
    const std::array kinds{ring && plan.rounds(job) > 1 && plan.tiles() > 1,
                           ring && plan.a.panel + plan.b.panel == 0,
                           ring && plan.a.panel > 0,
                           passes && plan.c.panel > 0,
                           passes && plan.c.panel == 0,
                           plan.rows.parts > 3 && plan.b.panel > 0 /* relayed */};
    for (int i = 0; i < 6; ++i) seen[i] += kinds[i] ? 1 : 0;
  });
  for (int i = 0; i < 6; ++i) EXPECT_GT(over_ranks(seen[i], MPI_SUM, MPI_COMM_WORLD), 0) << "no plan of kind " << i;
}

TEST(Native, CutsRowsAndDepthAtOnceInSeveralPasses) {
  const std::array<mpi::Layout, 3> layouts{{{2, 3, 16, 256}, {3, 1, 256, 64}, {1, 7, 3, 3}}};
  const auto [job, plan] = check_native(MPI_COMM_WORLD, Case<float>(400, 30, 3000), layouts, {120'000}, 6).value();
  EXPECT_GT(plan.rows.parts, 1);
  EXPECT_GT(plan.depth.parts, 1);
  EXPECT_GT(plan.row_passes(job) * plan.column_passes(job), 1);
}

TEST(Native, KeepsTheSignOfZeroAndTheRoundingModeAcrossSlabs) {
  const std::array<mpi::Layout, 3> layouts{{{1, size_of(), 8, 512}, {size_of(), 1, 512, 8}, {1, 1, 8, 8}}};
  for (const int mode : {FE_TONEAREST, FE_DOWNWARD}) {
    Case<float> product(8, 8, 8000);
    for (Index p = 0; p < product.k; ++p) product.matrices[0](0, p) = 1e-30F, product.matrices[1](p, 0) = -1e-30F;
    product.alpha = 1, product.matrices[2](0, 0) = -0.0F;
    std::fesetround(mode);
    const Planned planned = check_native(MPI_COMM_WORLD, product, layouts, {}, 0);
    std::fesetround(FE_TONEAREST);
    EXPECT_GT(planned.value().second.depth.parts, 1);
    EXPECT_TRUE(std::signbit(product.matrices[2](0, 0)));
  }
}

TEST(Native, LeavesTheProgramsMessagesAlone) {
  int got = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  mpi::Matrix<double> a(MPI_COMM_WORLD, 300, 300), c(MPI_COMM_WORLD, 300, 300);
  mpi::matmul(a, a.transposed(), c);
  const int mine = 42;
  MPI_Send(&mine, 1, MPI_INT, rank_in(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(got, mine);
}

// test_ranks.py reads what TILEMUL_VERBOSE says of these calls.
TEST(Traced, ProductThenALocalOne) {
  mpi::best_layouts<float>(MPI_COMM_WORLD, 9, 9, 9);
  check_native(MPI_COMM_WORLD, Case<float>(9, 8, 7), {{{1, 2, 3, 3}, {1, 2, 3, 3}, {1, 2, 3, 3}}}, {}, 0);
}

}  // namespace
}  // namespace tilemul::test
