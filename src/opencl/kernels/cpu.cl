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
INLINE void pack(__local Real* panel, int width, View view, int first, int rows, long p, int depth) {
  const __global Real* const from = at(view, first, p);
  for (int term = 0; term < depth; ++term)
#pragma unroll
    for (int i = 0; i < width; ++i)
#pragma unroll
      for (int part = 0; part < PARTS; ++part)
        panel[(term * width + i) * PARTS + part] =
            from[min(i, rows - first - 1) * view.row_stride + term * view.column_stride + part];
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
    pack((__local Real*)(panels + strip * depth * VECTORS), ITEM_ROWS, block->a, strip * ITEM_ROWS, block->m, p, depth);
}

INLINE void multiply_tile(const Block* block, int i, int j, long p, int depth, const __local Vector* strip,
                          const __local Real* sliver) {
  Vector sums[COLUMNS][VECTORS] = {{(Vector)(0)}};
#pragma unroll 4
  for (int term = 0; term < depth; ++term, strip += VECTORS, sliver += COLUMNS)
#pragma unroll
    for (int column = 0; column < COLUMNS; ++column)
#pragma unroll
      for (int v = 0; v < VECTORS; ++v) sums[column][v] = fma(strip[v], (Vector)(sliver[column]), sums[column][v]);

#if PARTS == 1
  if (depth > 0 && block->c.row_stride == 1 && i + ITEM_ROWS <= block->m) {
    const Real beta = p > 0 ? 1 : block->beta.x;
#pragma unroll
    for (int column = 0; column < COLUMNS; ++column)
#pragma unroll
      for (int v = 0; v < VECTORS; ++v)
        if (j + column < block->n) {
          __global Real* const place = at(block->c, i, j + column);
          const Vector c = beta == 0 ? (Vector)(0) : beta * load_vector(v, place);
          store_vector(fma((Vector)(block->alpha.x), sums[column][v], c), v, place);
        }
    return;
  }
#endif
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
  __local Real sliver[RUN * COLUMNS];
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
        multiply_tile(&block, i, j, p, depth, panels + i / ITEM_ROWS * depth * VECTORS, sliver);
      }
    }
  } while ((p += RUN) < k);
}
