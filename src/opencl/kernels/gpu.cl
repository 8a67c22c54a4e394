// The GPU form. A work-group of GROUP_ROWS x GROUP_COLUMNS items passes slabs of A and B, DEPTH terms deep, through
// local memory. Each item keeps ITEM_ROWS x ITEM_COLUMNS sums in registers.
#define ITEMS (GROUP_ROWS * GROUP_COLUMNS)
#define BLOCK_ROWS (GROUP_ROWS * ITEM_ROWS)
#define BLOCK_COLUMNS (GROUP_COLUMNS * ITEM_COLUMNS)

// Local memory is read 16 bytes at a time. A slab's lines are padded by as much, which spreads them over the banks.
#define PIECE (int)(16 / sizeof(Element))

// The items' pieces alternate, so that neighbours read neighbouring banks and write neighbouring parts of C.
INLINE int owned(int index, int item, int items, int each) {
  const int piece = min(PIECE, each);
  return (index / piece * items + item) * piece + index % piece;
}

// The row and the term of the element that this item moves in its turn. Neighbours read neighbouring addresses.
INLINE int2 moved(View view, int rows, int turn) {
  const int index = turn * ITEMS + get_local_id(0);
  const bool along_rows = abs(view.row_stride) <= abs(view.column_stride);
  return along_rows ? (int2)(index % rows, index / rows) : (int2)(index / DEPTH, index % DEPTH);
}

#define TURNS(rows) ((rows) * DEPTH / ITEMS)

// Without branches: what lies outside the operand repeats its edge. The sums of such rows are dropped.
INLINE void fetch(Element* held, View view, int rows, int valid_rows, long p, long k, Real padding) {
#pragma unroll
  for (int turn = 0; turn < TURNS(rows); ++turn) {
    const int2 place = moved(view, rows, turn);
    const Element value = load(at(view, min(place.x, valid_rows - 1), min(p + place.y, k - 1)));
    held[turn] = p + place.y < k ? value : (Element)(padding);
  }
}

INLINE void share(__local Element* slab, const Element* held, View view, int rows) {
#pragma unroll
  for (int turn = 0; turn < TURNS(rows); ++turn) {
    const int2 place = moved(view, rows, turn);
    slab[place.y * (rows + PIECE) + place.x] = held[turn];
  }
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void multiply(PARAMETERS) {
  __local Element a_slab[DEPTH * (BLOCK_ROWS + PIECE)] __attribute__((aligned(16)));
  __local Element b_slab[DEPTH * (BLOCK_COLUMNS + PIECE)] __attribute__((aligned(16)));
  const Block block = OWN_BLOCK;
  const int x = get_local_id(0) % GROUP_ROWS, y = get_local_id(0) / GROUP_ROWS;

  // Terms past the end are -0 times +0. That is -0, the one number whose addition changes no sum.
  Element a_held[TURNS(BLOCK_ROWS)], b_held[TURNS(BLOCK_COLUMNS)];
  if (k > 0) {
    fetch(a_held, block.a, BLOCK_ROWS, block.m, 0, k, -0.0f);
    fetch(b_held, block.b, BLOCK_COLUMNS, block.n, 0, k, 0.0f);
  }

  long run = 0;
  do {
    Sum sums[ITEM_COLUMNS][ITEM_ROWS] = {{(Sum)(0)}};
    for (long p = run; p < min(run + RUN, k); p += DEPTH) {
      share(a_slab, a_held, block.a, BLOCK_ROWS);
      share(b_slab, b_held, block.b, BLOCK_COLUMNS);
      barrier(CLK_LOCAL_MEM_FENCE);
      // The next slabs are on their way while these are multiplied.
      fetch(a_held, block.a, BLOCK_ROWS, block.m, p + DEPTH, k, -0.0f);
      fetch(b_held, block.b, BLOCK_COLUMNS, block.n, p + DEPTH, k, 0.0f);
      for (int term = 0; term < DEPTH; ++term)
#pragma unroll
        for (int j = 0; j < ITEM_COLUMNS; ++j)
#pragma unroll
          for (int i = 0; i < ITEM_ROWS; ++i)
            sums[j][i] = add_term(a_slab[term * (BLOCK_ROWS + PIECE) + owned(i, x, GROUP_ROWS, ITEM_ROWS)],
                                  b_slab[term * (BLOCK_COLUMNS + PIECE) + owned(j, y, GROUP_COLUMNS, ITEM_COLUMNS)],
                                  sums[j][i]);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int j = 0; j < ITEM_COLUMNS; ++j)
#pragma unroll
      for (int i = 0; i < ITEM_ROWS; ++i) {
        const int row = owned(i, x, GROUP_ROWS, ITEM_ROWS), column = owned(j, y, GROUP_COLUMNS, ITEM_COLUMNS);
        if (row < block.m && column < block.n) commit(&block, row, column, run, sums[j][i]);
      }
  } while ((run += RUN) < k);
}
