// pdgemm and its kin, on any grid and descriptors.
#include "blacs.hpp"
#include "ranks.hpp"

namespace tilemul::test {
namespace {

/// A random ScaLAPACK descriptor, and this rank's rows and columns, dealt out one at a time.
struct Described {
  Described(Random& random, const BlacsGrid& grid, Index all_rows, Index all_columns, Index usual_block) {
    const bool long_form = random.one_in(3), usual = random.one_in(2);
    const auto deal = [&](Index size, int parts, int mine, std::vector<Index>& own) {
      const int block = int(usual ? usual_block : random.pick({1, 3, 16, 100, 256, 9000}));
      const int first = long_form ? int(random.between(1, 2 * block)) : block;
      const int source = usual ? 0 : int(random.between(-1, parts - 1));
      for (Index i = 0, left = first, owner = source; i < size; ++i) {
        if (source < 0 || owner == mine) own.push_back(i);
        if (--left == 0) left = block, owner = (owner + 1) % parts;
      }
      return std::array{first, block, source};
    };
    const auto r = deal(all_rows, grid.rows, grid.row, rows), c = deal(all_columns, grid.columns, grid.column, columns);
    const int ld = std::max(1, int(rows.size() + random.between(0, 1)));
    descriptor = {2, grid.context, int(all_rows), int(all_columns), r[0], c[0], r[1], c[1], r[2], c[2], ld};
    if (!long_form) descriptor.erase(descriptor.begin() + 4, descriptor.begin() + 6), descriptor[0] = 1;
  }

  template <class T>
  std::vector<T> part_of(const Matrix<T>& whole) const {
    const std::size_t ld = descriptor.back();
    std::vector<T> part(ld * columns.size(), T(NAN));
    for (std::size_t j = 0; j < columns.size(); ++j)
      for (std::size_t i = 0; i < rows.size(); ++i) part[i + j * ld] = whole(rows[i], columns[j]);
    return part;
  }

  std::vector<Index> rows, columns;
  std::vector<int> descriptor;
};

TEST(Pblas, GivesTheBitsOfTheSerialProductOnAnyGridAndDescriptors) {
  on_every_count(5, []<class T>(T, MPI_Comm comm, Random& random) {
    int rows = int(random.between(1, size_of(comm)));
    while (size_of(comm) % rows != 0) --rows;
    const BlacsGrid grid(comm, rows, size_of(comm) / rows, random.pick({"Row", "Column"}));
    const Case<T> product(random, random.pick({0, 20}));
    const Index block = random.pick({2, 7, 64, 256});
    std::vector<Described> layouts;
    std::vector<std::vector<T>> parts;
    parts.reserve(3);
    for (const Matrix<T>& whole : product.matrices)
      parts.push_back(layouts.emplace_back(random, grid, whole.rows(), whole.columns(), block).part_of(whole));
    const int m = int(product.m), n = int(product.n), k = int(product.k);
    const char lower_case = char(product.flags[1] | 0x20);
    const auto& at = product.corners;
    std::array{psgemm_, pdgemm_, pcgemm_, pzgemm_}[type_of<T> - 1](
        &product.flags[0], &lower_case, &m, &n, &k, &product.alpha, parts[0].data(), &at[0][0], &at[0][1],
        layouts[0].descriptor.data(), parts[1].data(), &at[1][0], &at[1][1], layouts[1].descriptor.data(),
        &product.beta, parts[2].data(), &at[2][0], &at[2][1], layouts[2].descriptor.data());
    product.multiply_serially();
    EXPECT_EQ(pblas_message, "");
    EXPECT_TRUE(
        same_bytes(parts[2].data(), layouts[2].part_of(product.matrices[2]).data(), parts[2].size() * sizeof(T)));
  });
}

}  // namespace
}  // namespace tilemul::test
