// What each routine of the BLAS reads and writes.
#include "abi/digests/reader.hpp"

namespace tilemul::internal::abi::digests {
namespace {

constexpr Description gemm = describe(" gemm gemm3m ", [](Reader& call, Op transa, Op transb, Size m, Size n, Size k,
                                                          Alpha<>, Dense a, Dense b, Value beta, Dense c) {
  call.reads(a(m, k, transa));
  call.reads(b(k, n, transb));
  call.updates(c(m, n), beta);
});

/// Reads one product of a batch, from gemm's thirteen arguments.
void read_member(Reader& batch, std::initializer_list<const void*> arguments) {
  RawCall member = batch.call;
  std::ranges::copy(arguments, member.arguments.begin() + (member.has_layout ? 1 : 0));
  const Reader reader = Reader::read(member, batch.pass, gemm.read);
  batch.digest.add(reader.digest.value());
  batch.is_readable = batch.is_readable && reader.is_readable;
  if (batch.shape.sizes[0] < 0) {
    batch.shape = reader.shape;
  } else {
    ++batch.shape.batch;
  }
}

void read_strided_batch(Reader& call) {
  const auto x = [&](int place) { return call.call.arguments[call.place + place]; };
  const Index element = size_of(call.call.type);
  call.is_readable = call.is_readable && call.integer_at(x(8)) >= 0 && call.integer_at(x(11)) >= 0 &&
                     (call.integer_at(x(15)) > 0 || call.integer_at(x(16)) == 1);
  for (Index i = 0; i < call.integer_at(x(16)) && call.is_readable; ++i) {
    const auto matrix = [&](int place) { return as_bytes(x(place)) + i * call.integer_at(x(place + 2)) * element; };
    read_member(call,
                {x(0), x(1), x(2), x(3), x(4), x(5), matrix(6), x(7), matrix(9), x(10), x(12), matrix(13), x(14)});
  }
}

void read_grouped_batch(Reader& call) {
  const auto x = [&](int place) { return call.call.arguments[call.place + place]; };
  for (Index group = 0, first = 0; group < call.integer_at(x(13)) && call.is_readable; ++group) {
    const auto flag = [&](int place) { return as_bytes(x(place)) + group * (call.call.cblas ? 4 : 1); };
    const auto size = [&](int place) { return as_bytes(x(place)) + group * (call.call.ilp64 ? 8 : 4); };
    const auto value = [&](int place) { return as_bytes(x(place)) + group * size_of(call.call.type); };
    const auto matrix = [&](int place) { return static_cast<const void* const*>(x(place))[first]; };
    const Index end = first + call.integer_at(size(14));
    if (end < first) call.is_readable = false;
    for (; first < end; ++first)
      read_member(call, {flag(0), flag(1), size(2), size(3), size(4), value(5), matrix(6), size(7), matrix(8), size(9),
                         value(10), matrix(11), size(12)});
  }
}

/// A matrix of bfloat16, from the region that it would have were it of floats.
void read_halves(Reader& call, const Region& as_floats) {
  if (call.pass != Reader::Pass::operands || call.ignores_inputs || as_floats.data == nullptr) return;
  for (Index j = 0; j < as_floats.columns; ++j)
    call.digest.add({reinterpret_cast<const char*>(as_floats.data + j * as_floats.step / 2),
                     static_cast<std::size_t>(2 * as_floats.rows)});
}

// Programs clear memory by scaling it with 0, and then neither what it held nor the signs of the zeros matter.
template <class Factor>
constexpr auto scal = [](Reader& call, Size n, Factor alpha, Vector x) {
  if (!alpha.is(0)) call.updates(x.forwards(n));
};

template <class Factor>
constexpr auto syrk =
    [](Reader& call, Uplo uplo, Op trans, Size n, Size k, Alpha<Factor>, Dense a, Factor beta, Dense c) {
      call.reads(a(n, k, trans));
      call.updates(c.triangle(n, uplo), beta);
    };

template <class Beta>
constexpr auto syr2k =
    [](Reader& call, Uplo uplo, Op trans, Size n, Size k, Alpha<>, Dense a, Dense b, Beta beta, Dense c) {
      call.reads(a(n, k, trans));
      call.reads(b(n, k, trans));
      call.updates(c.triangle(n, uplo), beta);
    };

/// y = alpha A x + beta y, where A is m x n before its operation. Without a column, y is left alone.
void product(Reader& call, const Region& a, Index m, Index n, bool transposes, Vector x, Value beta, Vector y) {
  if (m == 0 || n == 0) return;
  call.reads(a);
  call.reads(x(transposes ? m : n));
  call.updates(y(transposes ? n : m), beta);
}

void triangular(Reader& call, const Region& t, Diag diag, Vector x) {
  call.reads(stored(t, diag));
  call.updates(x(t.rows));
}

void rank_update(Reader& call, const Region& x, const Region& y, const Region& a) {
  call.reads(x);
  call.reads(y);
  call.updates(a);
}

template <class Factor>
constexpr auto syr = [](Reader& call, Uplo uplo, Size n, Alpha<Factor>, Vector x, Dense a) {
  rank_update(call, x(n), {}, a.triangle(n, uplo));
};

template <class Factor>
constexpr auto spr = [](Reader& call, Uplo uplo, Size n, Alpha<Factor>, Vector x, Array a) {
  rank_update(call, x(n), {}, a.packed(n, uplo));
};

template <class Sine>
constexpr auto rot = [](Reader& call, Size n, Vector x, Vector y, Real, Sine) {
  call.updates(x(n));
  call.updates(y(n));
};

// clang-format off
constexpr Description blas[] = {
    {" copy swap omatcopy imatcopy ", nullptr},

    describe(" scal ", scal<Value>),
    describe(" sscal dscal ", scal<Real>),
    describe(" axpy ", [](Reader& call, Size n, Alpha<>, Vector x, Vector y) {
      call.reads(x(n));
      call.updates(y(n));
    }),
    describe(" axpby ", [](Reader& call, Size n, Alpha<>, Vector x, Value beta, Vector y) {
      call.reads(x(n));
      call.updates(y(n), beta);
    }),
    describe(" rot ", rot<Value>),
    describe(" srot drot ", rot<Real>),
    describe(" rotm ", [](Reader& call, Size n, Vector x, Vector y, Array parameters) {
      if (n == 0) return;
      // The flag says which elements of H are stored.
      const auto take = [&](int i) {
        return call.scalar_at(as_bytes(parameters.data) + i * size_of(call.call.type), call.call.type).re;
      };
      const double flag = take(0);
      if (flag == -2) return;
      for (const int i : {1, 2, 3, 4})
        if (i == 1 || i == 4 ? flag != 0 : flag <= 0) take(i);
      call.updates(x(n));
      call.updates(y(n));
    }),
    describe(" rotg ", [](Reader& call, Array a, Array b, Array c, Array s) {
      call.updates(a(1));
      call.updates(b(1));
      call.writes(c.reals(1));
      call.writes(s(1));
    }),
    describe(" rotmg ", [](Reader& call, Array d1, Array d2, Array x, Real) {
      for (const Array& number : {d1, d2, x}) call.updates(number(1));
    }),
    describe(" dot dotu dotc sdot ", [](Reader& call, Size n, Vector x, Vector y) {
      call.reads(x(n));
      call.reads(y(n));
    }),
    describe(" dsdot ", [](Reader& call, Size n, Real, Vector x, Vector y) {
      call.reads(x(n));
      call.reads(y(n));
    }),
    describe(" nrm2 cnrm2 znrm2 ", [](Reader& call, Size n, Vector x) { call.reads(x(n)); }),
    describe(" asum casum zasum samax damax camax zamax samin damin camin zamin ",
             [](Reader& call, Size n, Vector x) { call.reads(x.forwards(n)); }),

    describe(" gemv ", [](Reader& call, Op trans, Size m, Size n, Alpha<>, Dense a, Vector x, Value beta, Vector y) {
      product(call, a(m, n), m, n, trans.transposes(), x, beta, y);
    }),
    describe(" gbmv ", [](Reader& call, Op trans, Size m, Size n, Size kl, Size ku, Alpha<>, Dense a, Vector x,
                          Value beta, Vector y) {
      product(call, a.band(m, n, kl, ku), m, n, trans.transposes(), x, beta, y);
    }),
    describe(" symv hemv ", [](Reader& call, Uplo uplo, Size n, Alpha<>, Dense a, Vector x, Value beta, Vector y) {
      product(call, a.triangle(n, uplo), n, n, false, x, beta, y);
    }),
    describe(" sbmv hbmv ", [](Reader& call, Uplo uplo, Size n, Size k, Alpha<>, Dense a, Vector x, Value beta,
                               Vector y) {
      product(call, a.band(n, k, uplo), n, n, false, x, beta, y);
    }),
    describe(" spmv hpmv ", [](Reader& call, Uplo uplo, Size n, Alpha<>, Array a, Vector x, Value beta, Vector y) {
      product(call, a.packed(n, uplo), n, n, false, x, beta, y);
    }),
    describe(" trmv trsv ", [](Reader& call, Uplo uplo, Op, Diag diag, Size n, Dense a, Vector x) {
      triangular(call, a.triangle(n, uplo), diag, x);
    }),
    describe(" tbmv tbsv ", [](Reader& call, Uplo uplo, Op, Diag diag, Size n, Size k, Dense a, Vector x) {
      triangular(call, a.band(n, k, uplo), diag, x);
    }),
    describe(" tpmv tpsv ", [](Reader& call, Uplo uplo, Op, Diag diag, Size n, Array a, Vector x) {
      triangular(call, a.packed(n, uplo), diag, x);
    }),
    describe(" ger geru gerc ", [](Reader& call, Size m, Size n, Alpha<>, Vector x, Vector y, Dense a) {
      if (m > 0 && n > 0) rank_update(call, x(m), y(n), a(m, n));
    }),
    describe(" syr ", syr<Value>),
    describe(" her ", syr<Real>),
    describe(" spr ", spr<Value>),
    describe(" hpr ", spr<Real>),
    describe(" syr2 her2 ", [](Reader& call, Uplo uplo, Size n, Alpha<>, Vector x, Vector y, Dense a) {
      rank_update(call, x(n), y(n), a.triangle(n, uplo));
    }),
    describe(" spr2 hpr2 ", [](Reader& call, Uplo uplo, Size n, Alpha<>, Vector x, Vector y, Array a) {
      rank_update(call, x(n), y(n), a.packed(n, uplo));
    }),

    gemm,
    {" gemm_batch ", read_grouped_batch},
    {" gemm_batch_strided ", read_strided_batch},
    describe(" bgemm ", [](Reader& call, Op transa, Op transb, Size m, Size n, Size k, Alpha<>, Dense a, Dense b,
                           Value beta, Dense c) {
      read_halves(call, a(m, k, transa));
      read_halves(call, b(k, n, transb));
      call.updates(c(m, n), beta);
    }),
    describe(" gemmt gemmtr ", [](Reader& call, Uplo uplo, Op transa, Op transb, Size n, Size k, Alpha<>, Dense a,
                                  Dense b, Value beta, Dense c) {
      call.reads(a(n, k, transa));
      call.reads(b(k, n, transb));
      call.updates(c.triangle(n, uplo), beta);
    }),
    describe(" symm hemm ", [](Reader& call, Side side, Uplo uplo, Size m, Size n, Alpha<>, Dense a, Dense b,
                               Value beta, Dense c) {
      call.reads(a.triangle(side == 'L' ? m : n, uplo));
      call.reads(b(m, n));
      call.updates(c(m, n), beta);
    }),
    describe(" syrk ", syrk<Value>),
    describe(" herk ", syrk<Real>),
    describe(" syr2k ", syr2k<Value>),
    describe(" her2k ", syr2k<Real>),
    describe(" trmm trsm ", [](Reader& call, Side side, Uplo uplo, Op, Diag diag, Size m, Size n, Alpha<> alpha,
                               Dense a, Dense b) {
      call.reads(stored(a.triangle(side == 'L' ? m : n, uplo), diag));
      call.updates(b(m, n), alpha);
    }),
};
// clang-format on

}  // namespace

std::span<const Description> blas_descriptions() { return blas; }

}  // namespace tilemul::internal::abi::digests
