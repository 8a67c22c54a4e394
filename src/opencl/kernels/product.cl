// What both forms of the kernel share: their arguments, and docs/internals/arithmetic.md for one element.
// The host defines REAL as float or double, PARTS as 2 for complex elements or else 1, RUN, and the form's parameters.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#define INLINE static inline __attribute__((always_inline))

typedef REAL Real;
typedef JOIN(REAL, 2) Pair;

#if PARTS == 1

typedef Real Element;
typedef Real Sum;

INLINE Element load(const __global Real* from) { return *from; }
INLINE void store(Element value, __global Real* to) { *to = value; }
INLINE Sum add_term(Element a, Element b, Sum sum) { return fma(a, b, sum); }
INLINE Element total(Sum sum, int2 conjugate) { return sum; }
INLINE Element fold(Pair weight, Element sum, Element c) { return fma(weight.x, sum, c); }
INLINE Element scaled(Pair weight, Element c) { return weight.x * c; }

#else

typedef Pair Element;
typedef JOIN(REAL, 4) Sum;  // rr, ir, ri, ii

INLINE Element load(const __global Real* from) { return (Pair)(from[0], from[1]); }
INLINE void store(Element value, __global Real* to) { to[0] = value.x, to[1] = value.y; }
INLINE Sum add_term(Element a, Element b, Sum sum) { return fma(a.xyxy, b.xxyy, sum); }

INLINE Element total(Sum sum, int2 conjugate) {
  if (conjugate.x) sum.s13 = -sum.s13;
  if (conjugate.y) sum.s23 = -sum.s23;
  return (Pair)(sum.s0 - sum.s3, sum.s2 + sum.s1);
}

INLINE Element fold(Pair weight, Element sum, Element c) {
  c = fma(weight.xx, sum, c);
  return weight.y != 0 ? fma((Pair)(-weight.y, weight.y), sum.yx, c) : c;
}

INLINE Element scaled(Pair weight, Element c) { return fold(weight, c, (Pair)(0)); }

#endif

INLINE bool is(Pair scalar, Real value) { return scalar.x == value && scalar.y == 0; }

// Strides count reals.
typedef struct {
  __global Real* data;
  long row_stride, column_stride;
} View;

INLINE __global Real* at(View view, long i, long j) { return view.data + i * view.row_stride + j * view.column_stride; }

// One work-group's part of one product. B is transposed, so that both operands have k columns.
typedef struct {
  View a, b, c;
  int m, n;
  long k;  // 0 if alpha is
  Pair alpha, beta;
  int2 conjugate;
} Block;

// A layout is an offset and the strides of rows, columns and the batch. The work-groups take blocks of C in the order
// of its columns, one product after another; a launch starts with block number `first`.
#define PARAMETERS                                                                                                 \
  __global Real *a, long4 a_layout, __global Real *b, long4 b_layout, __global Real *c, long4 c_layout, long m,    \
      long n, long k, Pair alpha, Pair beta, int2 conjugate, int block_rows, int block_columns, long first

INLINE View view_from(__global Real* data, long4 layout, long i, long j, long member) {
  const View view = {data + layout.x + i * layout.y + j * layout.z + member * layout.w, layout.y, layout.z};
  return view;
}

INLINE Block find_block(PARAMETERS) {
  const long index = first + get_group_id(0);
  const long down = (m + block_rows - 1) / block_rows, across = (n + block_columns - 1) / block_columns;
  const long i = index % down * block_rows, j = index / down % across * block_columns, member = index / down / across;
  const Block block = {view_from(a, a_layout, i, 0, member), view_from(b, b_layout.xzyw, j, 0, member),
                       view_from(c, c_layout, i, j, member), (int)min(m - i, (long)block_rows),
                       (int)min(n - j, (long)block_columns), k, alpha, beta, conjugate};
  return block;
}

#define OWN_BLOCK \
  find_block(a, a_layout, b, b_layout, c, c_layout, m, n, k, alpha, beta, conjugate, block_rows, block_columns, first)

// Folds the sum of the run that starts at p into an element of C. Without terms, only beta applies.
INLINE void commit(const Block* block, int i, int j, long p, Sum sum) {
  __global Real* const place = at(block->c, i, j);
  Element c = (Element)(0);
  if (p > 0 || is(block->beta, 1))
    c = load(place);
  else if (!is(block->beta, 0))
    c = scaled(block->beta, load(place));
  store(block->k > 0 ? fold(block->alpha, total(sum, block->conjugate), c) : c, place);
}
