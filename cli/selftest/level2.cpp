// Level 2: each program in each of its orders, with every kind of storage among them.
#include "reference/vectors.hpp"
#include "typed.hpp"

namespace tilemul::selftest {

using In = const void*;
using Gbmv = void(In, In, In, In, In, In, In, In, In, In, In, void*, In);
using Symv = void(In, In, In, In, In, In, In, In, void*, In);
using Sbmv = void(In, In, In, In, In, In, In, In, In, void*, In);
using Trsv = void(In, In, In, In, In, In, void*, In);
using Tpmv = void(In, In, In, In, In, void*, In);
using Ger = void(In, In, In, In, In, In, In, void*, In);
using Spr2 = void(In, In, In, In, In, In, In, void*);

extern "C" {
Gbmv sgbmv_64_, dgbmv_64_, cgbmv_64_, zgbmv_64_;
Symv ssymv_64_, dsymv_64_, chemv_64_, zhemv_64_;
Sbmv ssbmv_64_, dsbmv_64_, chbmv_64_, zhbmv_64_;
Trsv strsv_64_, dtrsv_64_, ctrsv_64_, ztrsv_64_;
Tpmv stpmv_64_, dtpmv_64_, ctpmv_64_, ztpmv_64_;
Ger sger_64_, dger_64_, cgerc_64_, zgerc_64_;
Spr2 sspr2_64_, dspr2_64_, chpr2_64_, zhpr2_64_;
}

namespace {

using reference::Storage;
using reference::Stored;

enum Level2 { gbmv, symv, sbmv, trsv, tpmv, ger, spr2 };
constexpr std::array level2_names = {"gbmv", "symv", "sbmv", "trsv", "tpmv", "ger", "spr2"};
constexpr std::array storages = {Storage::banded, Storage::dense, Storage::banded, Storage::dense,
                                 Storage::packed, Storage::dense, Storage::packed};

/// Of a square matrix.
struct SquareShape {
  Level2 routine;
  Index n, below, above;
  char trans = 'N';
};

// Narrow bands that cross a run, wider ones, and triangles that cross a panel.
constexpr std::array<SquareShape, 13> square_shapes = {{{gbmv, 300, 1, 2},
                                                        {gbmv, 700, 70, 33},
                                                        {gbmv, 4133, 3, 1, 'T'},
                                                        {gbmv, 700, 33, 70, 'C'},
                                                        {symv, 301, 301, 0},
                                                        {symv, 77, 0, 77},
                                                        {sbmv, 2100, 0, 9},
                                                        {trsv, 277, 277, 0},
                                                        {trsv, 277, 277, 0, 'C'},
                                                        {tpmv, 277, 0, 277},
                                                        {tpmv, 277, 0, 277, 'T'},
                                                        {ger, 45, 45, 45},
                                                        {spr2, 45, 45, 0}}};

template <class T>
void call_library(const SquareShape& shape, const Stored& a, void* x, void* y) {
  const Index one = 1, k = a.below + a.above, *n = &shape.n;
  const char *uplo = a.above == 0 ? "L" : "U", *trans = &shape.trans;
  const void *alpha = &T::alpha, *beta = &T::beta;
  switch (shape.routine) {
    case gbmv:
      return T::pick(sgbmv_64_, dgbmv_64_, cgbmv_64_, zgbmv_64_)(trans, n, n, &a.below, &a.above, alpha, a.data, &a.ld,
                                                                 x, &one, beta, y, &one);
    case symv:
      return T::pick(ssymv_64_, dsymv_64_, chemv_64_, zhemv_64_)(uplo, n, alpha, a.data, n, x, &one, beta, y, &one);
    case sbmv:
      return T::pick(ssbmv_64_, dsbmv_64_, chbmv_64_, zhbmv_64_)(uplo, n, &k, alpha, a.data, &a.ld, x, &one, beta, y,
                                                                 &one);
    case trsv: return T::pick(strsv_64_, dtrsv_64_, ctrsv_64_, ztrsv_64_)(uplo, trans, "N", n, a.data, n, y, &one);
    case tpmv: return T::pick(stpmv_64_, dtpmv_64_, ctpmv_64_, ztpmv_64_)(uplo, trans, "N", n, a.data, y, &one);
    case ger: return T::pick(sger_64_, dger_64_, cgerc_64_, zgerc_64_)(n, n, alpha, x, &one, y, &one, a.data, n);
    case spr2: return T::pick(sspr2_64_, dspr2_64_, chpr2_64_, zhpr2_64_)(uplo, n, alpha, x, &one, y, &one, a.data);
  }
}

template <class T>
void call_reference(const SquareShape& shape, const Stored& a, const tilemul_matrix& x, const tilemul_matrix& y) {
  const reference::Operation op = {shape.trans != 'N', shape.trans == 'C'};
  switch (shape.routine) {
    case gbmv: return reference::gbmv(op, T::alpha, a, x, T::beta, y);
    case symv:
    case sbmv: return reference::symv(T::alpha, a, x, T::beta, y);
    case trsv: return reference::trsv(op, false, a, y);
    case tpmv: return reference::trmv(op, false, a, y);
    case ger: return reference::ger(T::alpha, x, reference::conjugated(y), a);
    case spr2: return reference::syr2(T::alpha, x, y, a);
  }
}

}  // namespace

std::vector<Product> level2() {
  return for_all_types(square_shapes, []<class T>(T, SquareShape shape) {
    const std::string name = T::letter + std::string(level2_names[shape.routine]) + ' ' + shape.trans;
    return product_of(name, {shape.n, shape.below, shape.above}, [=](bool library) {
      const auto [routine, n, below, above, trans] = shape;
      const Storage storage = storages[routine];
      Stored a = {nullptr, storage, n, n, below, above, storage == Storage::banded ? below + 1 + above : n};
      std::mt19937_64 random(n);
      auto elements = T::seeded(random, a.offset(n - 1, n - 1) + 1), x = T::seeded(random, n), y = T::seeded(random, n);
      a.data = elements.data();
      // A heavy diagonal keeps the solution finite.
      for (Index i = 0; i < n && routine == trsv; ++i) elements[a.offset(i, i) * T::parts] += 16;
      if (library) {
        call_library<T>(shape, a, x.data(), y.data());
      } else {
        call_reference<T>(shape, a, T::column(x), T::column(y));
      }
      return bytes_of(routine < ger ? y : elements);
    });
  });
}

}  // namespace tilemul::selftest
