// Ranks that compute on devices.
#include "ranks.hpp"
#include "tilemul/device.h"

namespace tilemul::test {
namespace {

TEST(OpenCl, OnEachOfTwoRanksGivesTheBitsOfTheSerialProduct) {
  const std::string device = "opencl:" + std::to_string(rank_in());
  const mpi::Options options{0, {.device = device.c_str()}};
  const auto on_device = [&](const Case<double>& product, const std::array<mpi::Layout, 3>& layouts) {
    const auto tiles = [&] {
      tilemul_device_info info{sizeof(info)};
      return tilemul_get_device_info(device.c_str(), &info), info.tiles;
    };
    const Index before = tiles();
    const int layers = check_native(MPI_COMM_WORLD, product, layouts, options, 0).value().second.depth.parts;
    EXPECT_GT(tiles(), before);
    return layers;
  };
  EXPECT_EQ(on_device({200, 190, 300}, {{{1, 2, 7, 7}, {1, 2, 7, 7}, {1, 2, 7, 7}}}), 1);
  EXPECT_EQ(on_device({40, 30, 5000}, {{{1, 2, 40, 512}, {2, 1, 512, 30}, {1, 2, 7, 7}}}), 2);
}

TEST(OpenCl, ARankWhoseDeviceFailsFinishesOnItsCpu) {
  tilemul_set_device_budget("opencl:0", rank_in() == 1 ? 1 : 0);
  const mpi::Layout layout{1, 2, 7, 7};
  check_native(MPI_COMM_WORLD, Case<double>(200, 190, 300), {layout, layout, layout}, {0, {.device = "opencl:0"}}, 0);
  tilemul_set_device_budget("opencl:0", 0);
}

// TILEMUL_DEVICE names none on rank 1.
TEST(UnknownDevice, IsAnErrorOnEveryRankBeforeCChanges) {
  mpi::Matrix<double> a(MPI_COMM_WORLD, 200, 200), c(MPI_COMM_WORLD, 200, 200);
  fill_local(c, 1);
  const double two = 2;
  EXPECT_EQ(tilemul_mpi_gemm(MPI_COMM_WORLD, &two, &a.raw(), &a.raw(), &two, &c.raw(), nullptr),
            TILEMUL_INVALID_ARGUMENT);
  EXPECT_TRUE(all_local(c, 1));
}

}  // namespace
}  // namespace tilemul::test
