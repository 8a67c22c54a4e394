#include "kernels/eigenvalues.hpp"
#include "kernels/panels.hpp"
#include "kernels/reflectors.hpp"
#include "kernels/self_check.hpp"
#include "kernels/triangles.hpp"
#include "kernels/vectors.hpp"
#include "runtime/float_environment.hpp"

namespace tilemul::internal {
namespace {

constexpr Index column_bytes = 512;  // of the tallest tile
constexpr Index most_columns = 11, terms = 9;

using CheckedBytes = Byte[most_columns][column_bytes];
struct alignas(cache_line) Operands {
  Byte inputs[2][most_columns][column_bytes];
  CheckedBytes start, expected, actual;
};
constinit Operands operands{};

/// One type's kernels against the portable ones.
class Comparison {
 public:
  Comparison(const BlasSet& set, Type type) : set_(set), tiles_((*set.tiles)[type]), type_(type) {}

  bool passes() {
    compare_tiles(tiles_.tiles, element_, column_bytes);
    compare_tiles(tiles_.transposing, terms * element_, element_);
    compare_packed_tiles();
    compare_streaming_and_packing();
    compare_shallow_and_mixing();
    compare_triangles();
    compare_level1();
    compare_level2();
    compare_panels();
    compare_reflectors();
    compare_chains();
    if (!is_complex(type_)) compare_secular_equations();
    return matches_;
  }

 private:
  /// Runs `step(set, output)` on the same output for both sets.
  template <class Step>
  void compare(const Step& step) {
    std::memcpy(operands.expected, operands.start, sizeof(CheckedBytes));
    std::memcpy(operands.actual, operands.start, sizeof(CheckedBytes));
    step(portable_, as_bytes(operands.expected));
    step(set_, as_bytes(operands.actual));
    matches_ = matches_ && std::memcmp(operands.expected, operands.actual, sizeof(CheckedBytes)) == 0;
  }

  /// Shapes of tiles differ between sets, so the portable kernels compute each element alone.
  TileCall expect_tiles(Index rows, Index a_row, Index a_step, Index b_step) {
    TileCall call{.count = 1,
                  .rows = 1,
                  .depth = terms,
                  .a_row = a_row,
                  .a_step = a_step,
                  .b_column = element_,
                  .b_step = b_step,
                  .c_column = column_bytes,
                  .update = update_};
    std::memcpy(operands.expected, operands.start, sizeof(CheckedBytes));
    for (Index j = 0; j < max_tile_columns / parts_of(type_); ++j)
      for (Index i = 0; i < rows; ++i)
        (*portable_.tiles)[type_].tiles[1].by_width[0](call, a_ + i * a_row, b_ + j * element_,
                                                       &operands.expected[j][i * element_]);
    return call;
  }

  template <class Tile>
  void compare_tile(TileCall call, Index rows, Index columns, const Tile& tile) {
    call.rows = rows;
    std::memcpy(operands.actual, operands.start, columns * column_bytes);
    tile(call, a_, b_, as_bytes(operands.actual));
    for (Index j = 0; j < columns; ++j)
      matches_ = matches_ && std::memcmp(operands.expected[j], operands.actual[j], rows * element_) == 0;
  }

  void compare_tiles(const TileTable& table, Index a_row, Index a_step) {
    const TileCall call = expect_tiles(table.rows, a_row, a_step, column_bytes);
    for (Index rows = 1; rows <= table.rows; ++rows)
      if (rows == 1 || &table[rows] != &table[rows - 1])
        for (int j = 0; j < table[rows].columns; ++j) compare_tile(call, rows, j + 1, table[rows].by_width[j]);
  }

  void compare_packed_tiles() {
    const Index rows = tiles_.tile_rows, columns = tiles_.tile_columns;
    const TileCall call = expect_tiles(rows, element_, rows * element_, columns * element_);
    if (tiles_.packed != nullptr) compare_tile(call, rows, columns, tiles_.packed);
    if (tiles_.engine.tile == nullptr) return;
    for (const Index lack : {0, 1})
      compare_tile(call, rows - lack, columns - lack, [&](const TileCall& own, auto... pointers) {
        tiles_.engine.tile(own, columns - lack, pointers...);
      });
  }

  void compare_streaming_and_packing() {
    const Index rows = column_bytes / element_ - 3;
    const TileCall call{.count = 1,
                        .rows = rows,
                        .depth = terms,
                        .a_row = element_,
                        .a_step = column_bytes,
                        .b_column = element_,
                        .b_step = column_bytes,
                        .c_column = column_bytes * parts_of(type_)};
    const View a{a_, element_, column_bytes};
    for (Index j = 0; j < max_streaming_columns / parts_of(type_); ++j)
      compare([&](const BlasSet& set, Byte* c) { (*set.tiles)[type_].streaming[j](call, a_, b_, c); });
    compare([&](const BlasSet& set, Byte* c) {
      const TileKernels& kernels = (*set.tiles)[type_];
      kernels.pack(a, rows, 2, {c, 0, element_, column_bytes}, rows);
      kernels.pack_transposing({b_, terms * element_, element_}, rows, terms,
                               {c + 2 * column_bytes, 0, element_, column_bytes}, rows);
      kernels.fold(update_, a_, call.c_column, {c, element_, column_bytes}, rows, 3);
    });
  }

  void compare_shallow_and_mixing() {
    const Index rows = column_bytes / element_ - 3;
    TileCall call{.count = most_columns,
                  .rows = rows,
                  .depth = 1,
                  .a_row = element_,
                  .a_step = column_bytes,
                  .b_column = element_,
                  .b_step = column_bytes,
                  .c_column = column_bytes,
                  .update = update_};
    for (; call.depth * parts_of(type_) <= max_shallow_depth; ++call.depth)
      for (const Update& update : {update_, Update{0.75, 1, Write::add}, Update{0.75, 0, Write::replace}}) {
        call.update = update;
        compare([&](const BlasSet& set, Byte* c) {
          (*set.tiles)[type_].shallow[call.depth - 1](call, a_, b_,
                                                      View{c, element_, column_bytes}.with(Structure::symmetric));
        });
      }
    compare([&](const BlasSet& set, Byte* c) {
      const Index real = element_ / parts_of(type_);
      const TileKernels& kernels = (*set.tiles)[type_];
      kernels.gather(update_.alpha, {a_, element_, column_bytes}, {c, real, column_bytes}, rows, 2, 0);
      kernels.spread(update_.alpha, {b_, real, column_bytes}, {c + 2 * column_bytes, element_, column_bytes}, rows, 2,
                     0);
    });
  }

  void compare_triangles() {
    const View t{a_, element_, column_bytes};
    for (const bool solves : {false, true})
      compare([&](const BlasSet& set, Byte* c) {
        for (const Matrix& b :
             {dense(type_, terms, terms, c, column_bytes), dense(type_, terms, terms, c, column_bytes).transposed()})
          (*set.triangles)[type_].apply_tiny(solves, update_.alpha, {type_, terms, terms, t}, b);
      });
    for (int operation = 0; operation < triangular_count; ++operation)
      for (const int wide : {0, 1})
        compare([&](const BlasSet& set, Byte* b) {
          const TriangleKernels& kernels = (*set.triangles)[type_];
          Divisor divisors[most_columns];
          const int width =
              micropanel_rows(static_cast<Triangular>(operation), type_, (*set.tiles)[type_].tile_columns);
          kernels.invert(t, most_columns, divisors);
          kernels.apply[operation][wide](
              triangle_block(width, t, most_columns, update_.alpha, divisors),
              {b, b + (wide != 0 ? tiles_.tile_rows : tiles_.lanes) * element_, column_bytes});
        });
  }

  void compare_level1() {
    const Index count = column_bytes / element_ - 3;
    for (const Index step : {element_, 2 * element_}) {
      const Strided x{a_, step}, y{b_, step};
      compare([&](const BlasSet& set, Byte* c) {
        const VectorKernels& kernels = (*set.vectors)[type_];
        for (int map = 0; map < map_count; ++map)
          kernels.map[map](count, {c + map * column_bytes, step}, {c + (map + 2) * column_bytes, step}, update_.alpha,
                           2);
        const Scalar results[] = {
            kernels.dot(3, x, y, false),
            kernels.dot(count, x, y, true),
            {kernels.asum(count, x), kernels.squares(count, x).sum},
            {static_cast<double>(kernels.find[0](count, x).index), kernels.find[1](count, x).magnitude}};
        std::memcpy(c, results, sizeof(results));
      });
    }
  }

  void compare_level2() {
    const Index size = most_columns;
    const Range all{0, size};
    const Columns tall{type_, column_bytes / element_, size, max_tile_rows, 0, a_, column_bytes};
    const Range rows{0, tall.rows - 3};
    const Strided x{b_, element_};
    compare([&](const BlasSet& set, Byte* c) {
      const VectorKernels& kernels = (*set.vectors)[type_];
      kernels.dots(update_, size, rows.end, a_, column_bytes, b_, c, false);
      for (int i = 0; i < 4; ++i)
        kernels.triangle[i / 2][i % 2](tall, all, false, {c + (i + 1) * column_bytes, element_});
    });
    for (const auto sweep : {&VectorKernels::sum_rows, &VectorKernels::sum_columns, &VectorKernels::sum_symmetric})
      compare([&](const BlasSet& set, Byte* c) {
        ((*set.vectors)[type_].*sweep)(tall, {{0, tall.rows}, all, x, b_, c, c + 2 * column_bytes, 2 * column_bytes});
      });
    compare([&](const BlasSet& set, Byte* c) {
      Columns output = tall;
      output.data = c;
      for (const auto update : (*set.vectors)[type_].update)
        update(output, {rows, all, update_.alpha, a_, b_, x, x, true, true});
    });
  }

  void compare_panels() {
    const Index rows = column_bytes / element_ - 3;
    compare([&](const BlasSet& set, Byte* c) {
      const PanelKernels& panels = (*set.panels)[type_];
      const auto matrix = [&](Byte* data, Index m, Index n) { return dense(type_, m, n, data, column_bytes); };
      std::int32_t pivots[most_columns];
      panels.subtract(matrix(a_, rows, terms), matrix(b_, terms, most_columns), matrix(c, rows, most_columns));
      panels.eliminate(matrix(a_, terms, terms), matrix(c, terms, most_columns));
      panels.lu(matrix(c, rows, panels.leaf_columns), {as_bytes(pivots), false}, false);
      panels.short_lu(matrix(c + 4 * column_bytes, 7, 7), {as_bytes(pivots), false}, false);
    });
  }

  void compare_reflectors() {
    const Index rows = 2 * cache_line / element_;
    const Reflectors q{dense(type_, most_columns, 3, a_, column_bytes), dense(type_, 3, 1, b_, 0)};
    compare([&](const BlasSet& set, Byte* c) {
      const ReflectorKernels& kernels = (*set.reflectors)[type_];
      // Slabs differ in width, so each vector is filled from the same 16 bytes, and only those are kept.
      alignas(cache_line) Byte records[2 * record_bytes], slab[most_columns * 3 * cache_line];
      const Index step = kernels.slab_bytes;
      for (Index at = 0; at < most_columns * step; at += 16) std::memcpy(slab + at, c + at / step * 16, 16);
      kernels.record(q, {0, q.count()}, true, records);
      kernels.reflect(q, {0, q.count()}, true, records, slab, step);
      for (Index i = 0; i < most_columns; ++i) std::memcpy(c + i * 16, slab + (i + 1) * step - 16, 16);
    });
    compare([&](const BlasSet& set, Byte* c) {
      (*set.reflectors)[type_].factor(dense(type_, rows, 6, c, column_bytes),
                                      dense(type_, 6, 1, c + 9 * column_bytes, 0), c + 6 * column_bytes, nullptr);
    });
    for (const auto pass : {&ReflectorKernels::hermitian_pass, &ReflectorKernels::bidiagonal_pass})
      compare([&](const BlasSet& set, Byte* c) {
        Byte* const sums = c + 8 * column_bytes;
        ((*set.reflectors)[type_].*pass)({c,
                                          rows * element_,
                                          {1, 8},
                                          {a_, b_},
                                          {b_, a_},
                                          a_ + column_bytes,
                                          sums,
                                          sums + column_bytes,
                                          column_bytes,
                                          1,
                                          update_.alpha,
                                          sums + 2 * column_bytes});
      });
  }

  void compare_chains() {
    compare([&](const BlasSet& set, Byte* c) {
      const EigenvalueKernels& kernels = (*set.eigenvalues)[type_];
      const Matrix tall = dense(type_, column_bytes / element_ - 3, 4, c, column_bytes);
      for (const Matrix& x : {tall, dense(type_, 4, most_columns, c, column_bytes).adjoint()}) {
        kernels.rotate({a_, b_, element_}, x);
        kernels.double_shift.reflect(a_, 3, x);
        if (is_complex(type_)) kernels.single_shift.reflect(a_, 3, x);
      }
    });
  }

  void compare_secular_equations() {
    constexpr Index size = terms;
    constexpr std::int32_t chosen[] = {0, 5};
    for (const bool singular : {false, true})
      compare([&](const BlasSet& set, Byte* c) {
        double poles[size], weights[size], z[size], found[4][size];
        for (int j = 0; j < size; ++j) {
          poles[j] = j * j / 64.0;
          z[j] = 1.0 / (j % 4 * 7 - 5);
          weights[j] = z[j] * z[j];
        }
        const Secular equation{singular, size, 0x1p-53, poles, weights, z, found[0], found[1], {found[2], found[3]}};
        const SecularKernels& kernels = (*set.eigenvalues)[type_].secular;
        for (const auto step : {kernels.find_roots, kernels.refit, kernels.find_scales}) step(equation, {0, size});
        kernels.write_vectors(equation, singular, chosen, 0, dense(type_, size, 2, c, column_bytes).transposed());
      });
  }

  const BlasSet &set_, &portable_ = *instruction_sets().back().blas;
  const TileKernels& tiles_;
  Type type_;
  Index element_ = size_of(type_);
  Byte *a_ = as_bytes(operands.inputs[0]), *b_ = as_bytes(operands.inputs[1]);
  Update update_{{0.75, is_complex(type_) ? -1.5 : 0}, 1.25, Write::scale, false, true};
  bool matches_ = true;
};

}  // namespace

bool matches_portable(const BlasSet& set) {
  const BorrowedEnvironment environment(FE_DFL_ENV);
  constexpr WordBits near_one = {0x80ffffff, 0x3f000000};  // as a float32, and as half of a float64
  randomise(operands.inputs, near_one);
  randomise(operands.start, near_one);
  constexpr Type types[] = {Type::float32, Type::float64, Type::complex64, Type::complex128};
  return std::ranges::all_of(types, [&](Type type) { return Comparison(set, type).passes(); });
}

}  // namespace tilemul::internal
