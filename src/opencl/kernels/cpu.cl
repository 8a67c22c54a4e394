// The CPU form. A work-group is one item, and runs the loops of a CPU's gemm on its block: a run of A is packed into
// local memory, which here is the L2 cache, and crossed by slivers of B. A tile has ITEM_ROWS x ITEM_COLUMNS elements,
// in vectors of LANES reals. Complex operands count as real ones with twice the rows or columns.
#define VECTORS (ITEM_ROWS * PARTS / LANES)
#define COLUMNS (ITEM_COLUMNS * PARTS)

typedef JOIN(REAL, LANES) Vector;
#define load_vector JOIN(vload, LANES)
#define store_vector JOIN(vstore, LANES)

// OpenCL's own prefetch does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__powerpc64__))
#define fetch(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)
#else
#define fetch(address) prefetch(address, 1)
#endif
#define LINE (int)(64 / sizeof(Element))

// Asks for a part of a matrix ahead of its use, a cache line at a time.
INLINE void fetch_part(View view, int i, long j, int rows, int columns) {
  const bool down = abs(view.row_stride) <= abs(view.column_stride);
  const int lines = down ? columns : rows, length = down ? rows : columns;
  const long across = down ? view.column_stride : view.row_stride, along = down ? view.row_stride : view.column_stride;
  for (int place = 0; place < length; place += LINE)
    for (int line = 0; line < lines; ++line) fetch(at(view, i, j) + line * across + place * along);
}

// Interleaves `width` rows, term by term. Missing rows repeat the last one, and their sums are dropped.
INLINE void pack(__local Element* panel, int width, View view, int first, int rows, long p, int depth) {
  const __global Real* const from = at(view, first, p);
  for (int term = 0; term < depth; ++term)
#pragma unroll
    for (int i = 0; i < width; ++i)
      panel[term * width + i] = load(from + min(i, rows - first - 1) * view.row_stride + term * view.column_stride);
}

INLINE void pack_a(__local Vector* panels, const Block* block, long p, int depth) {
  const int strips = block->a.row_stride == PARTS ? block->m / ITEM_ROWS : 0;
  // Contiguous rows are read in long pieces, eight terms at a time.
  for (int first = 0; first < depth; first += 8)
    for (int strip = 0; strip < strips; ++strip)
      for (int term = first; term < min(first + 8, depth); ++term)
#pragma unroll
        for (int v = 0; v < VECTORS; ++v)
          panels[(strip * depth + term) * VECTORS + v] = load_vector(v, at(block->a, strip * ITEM_ROWS, p + term));
  for (int strip = strips; strip * ITEM_ROWS < block->m; ++strip)
    pack((__local Element*)panels + strip * depth * ITEM_ROWS, ITEM_ROWS, block->a, strip * ITEM_ROWS, block->m, p,
         depth);
}

// The steps of `commit`, on a vector of elements.
#if PARTS == 1

INLINE Vector fold_vector(Pair weight, Vector sum, Vector c) { return fma((Vector)(weight.x), sum, c); }
INLINE Vector scaled_vector(Pair weight, Vector c) { return weight.x * c; }

#else

INLINE Vector alternating(Real re, Real im) {
  Vector result = (Vector)(re);
  result.odd = ((Vector)(im)).odd;
  return result;
}

INLINE Vector swapped(Vector x) {
  Vector result = x;
  result.even = x.odd;
  result.odd = x.even;
  return result;
}

// The products with 1 and -1 are exact.
INLINE Vector total_vector(Vector rr_ir, Vector ri_ii, int2 conjugate) {
  const Real a = conjugate.x ? -1 : 1, b = conjugate.y ? -1 : 1;
  return fma(alternating(-a * b, b), swapped(ri_ii), alternating(1, a) * rr_ir);
}

INLINE Vector fold_vector(Pair weight, Vector sum, Vector c) {
  c = fma((Vector)(weight.x), sum, c);
  return weight.y != 0 ? fma(alternating(-weight.y, weight.y), swapped(sum), c) : c;
}

INLINE Vector scaled_vector(Pair weight, Vector c) { return is(weight, 1) ? c : fold_vector(weight, c, (Vector)(0)); }

#endif

INLINE void multiply_tile(const Block* block, int i, int j, long p, int depth, const __local Vector* strip,
                          const __local Real* sliver) {
  Vector sums[COLUMNS][VECTORS] = {{(Vector)(0)}};
#pragma unroll 4
  for (int term = 0; term < depth; ++term, strip += VECTORS, sliver += COLUMNS)
#pragma unroll
    for (int column = 0; column < COLUMNS; ++column)
#pragma unroll
      for (int v = 0; v < VECTORS; ++v) sums[column][v] = fma(strip[v], (Vector)(sliver[column]), sums[column][v]);

  if (depth > 0 && block->c.row_stride == PARTS && i + ITEM_ROWS <= block->m) {
    const Pair beta = p > 0 ? (Pair)(1, 0) : block->beta;
#pragma unroll
    for (int column = 0; column < ITEM_COLUMNS; ++column)
#pragma unroll
      for (int v = 0; v < VECTORS; ++v)
        if (j + column < block->n) {
#if PARTS == 1
          const Vector sum = sums[column][v];
#else
          const Vector sum = total_vector(sums[2 * column][v], sums[2 * column + 1][v], block->conjugate);
#endif
          __global Real* const place = at(block->c, i, j + column);
          const Vector c = is(beta, 0) ? (Vector)(0) : scaled_vector(beta, load_vector(v, place));
          store_vector(fold_vector(block->alpha, sum, c), v, place);
        }
    return;
  }
  Element spilled[COLUMNS][ITEM_ROWS];
#pragma unroll
  for (int column = 0; column < COLUMNS; ++column)
#pragma unroll
    for (int v = 0; v < VECTORS; ++v) store_vector(sums[column][v], v, (Real*)spilled[column]);
  for (int column = 0; column < min(ITEM_COLUMNS, block->n - j); ++column)
    for (int row = 0; row < min(ITEM_ROWS, block->m - i); ++row)
#if PARTS == 1
      commit(block, i + row, j + column, p, spilled[column][row]);
#else
      commit(block, i + row, j + column, p, (Sum)(spilled[2 * column][row], spilled[2 * column + 1][row]));
#endif
}

// `panels` holds a run of block_rows rows of A.
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void multiply(PARAMETERS, __local Vector* panels) {
  __local Element sliver[RUN * ITEM_COLUMNS];
  const Block block = OWN_BLOCK;
  long p = 0;
  do {
    const int depth = min(k - p, (long)RUN);
    pack_a(panels, &block, p, depth);
    for (int j = 0; j < block.n; j += ITEM_COLUMNS) {
      pack(sliver, ITEM_COLUMNS, block.b, j, block.n, p, depth);
      const int next = j + ITEM_COLUMNS, share = (depth * ITEM_ROWS / block.m + LINE - 1) / LINE * LINE;
      for (int i = 0, term = 0; i < block.m; i += ITEM_ROWS, term += share) {
        // Each tile fetches its part of C, and its share of the next sliver.
        fetch_part(block.c, i, j, min(ITEM_ROWS + 1, block.m - i), min(ITEM_COLUMNS, block.n - j));
        fetch_part(block.b, next, p + term, min(ITEM_COLUMNS, block.n - next), min(share, depth - term));
        multiply_tile(&block, i, j, p, depth, panels + i / ITEM_ROWS * depth * VECTORS, (__local Real*)sliver);
      }
    }
  } while ((p += RUN) < k);
}
