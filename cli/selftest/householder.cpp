// LAPACK's routines of reflectors. Their bits are not promised across releases, so they have no scalar program.
#include <array>

#include "typed.hpp"

namespace tilemul::selftest {

using Size = const Index*;
using Geqrf = void(Size, Size, void*, Size, void*, void*, Size, Index*);
using Orgqr = void(Size, Size, Size, void*, Size, void*, void*, Size, Index*);
using Ormqr = void(const char*, const char*, Size, Size, Size, void*, Size, void*, void*, Size, void*, Size, Index*);
using Sytrd = void(const char*, Size, void*, Size, void*, void*, void*, void*, Size, Index*);
using Gebrd = void(Size, Size, void*, Size, void*, void*, void*, void*, void*, Size, Index*);

extern "C" {
Geqrf TILEMUL_EACH_TYPE(geqrf);
Orgqr TILEMUL_NAMES(orgqr, ungqr);
Ormqr TILEMUL_NAMES(ormqr, unmqr);
Sytrd TILEMUL_NAMES(sytrd, hetrd);
Gebrd TILEMUL_EACH_TYPE(gebrd);
}

namespace {

struct QrShape {
  std::string routine;
  Index m, n;
};

/// A is followed by four vectors of results.
template <class T>
Bytes run(const QrShape& shape) {
  const Index m = shape.m, n = shape.n, k = std::min(m, n), lwork = m + n;
  std::mt19937_64 random(m);
  auto a = T::seeded(random, m * n + 4 * k), work = T::seeded(random, lwork);
  const auto vector = [&](Index i) { return &a[(m * n + i * k) * T::parts]; };
  Index info = -1;
  if (shape.routine == "gebrd") {
    T::pick(TILEMUL_EACH_TYPE(gebrd))(&m, &n, a.data(), &m, vector(0), vector(1), vector(2), vector(3), work.data(),
                                      &lwork, &info);
  } else if (shape.routine == "sytrd") {
    T::pick(TILEMUL_NAMES(sytrd, hetrd))(m % 2 == 0 ? "U" : "L", &m, a.data(), &m, vector(0), vector(1), vector(2),
                                         work.data(), &lwork, &info);
  } else {
    T::pick(TILEMUL_EACH_TYPE(geqrf))(&m, &n, a.data(), &m, vector(0), work.data(), &lwork, &info);
  }
  if (shape.routine == "orgqr")
    T::pick(TILEMUL_NAMES(orgqr, ungqr))(&m, &n, &k, a.data(), &m, vector(0), work.data(), &lwork, &info);
  if (shape.routine == "ormqr") {
    auto c = T::seeded(random, k * m);
    T::pick(TILEMUL_NAMES(ormqr, unmqr))("R", "N", &k, &m, &k, a.data(), &m, vector(0), c.data(), &k, work.data(),
                                         &lwork, &info);
    a = c;
  }
  a.push_back(info);
  return bytes_of(a);
}

}  // namespace

std::vector<Product> householder() {
  const std::array<QrShape, 12> shapes = {{{"orgqr", 6, 5},
                                           {"ormqr", 5, 4},
                                           {"sytrd", 9, 9},
                                           {"gebrd", 7, 9},
                                           {"geqrf", 19, 17},
                                           {"geqrf", 163, 61},
                                           {"orgqr", 70, 53},
                                           {"ormqr", 141, 27},
                                           {"sytrd", 22, 22},
                                           {"sytrd", 117, 117},
                                           {"gebrd", 21, 30},
                                           {"gebrd", 270, 37}}};
  return for_all_types(shapes, []<class T>(T, const QrShape& shape) {
    return without_reference(T::letter + shape.routine, {shape.m, shape.n}, [=] { return run<T>(shape); });
  });
}

}  // namespace tilemul::selftest
