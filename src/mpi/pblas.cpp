// psgemm, pdgemm, pcgemm and pzgemm, on the descriptors and grids of the program's own ScaLAPACK.
#include <dlfcn.h>
#include <link.h>

#include "mpi/multiply.hpp"
#include "runtime/environment.hpp"

namespace tilemul::internal::mpi {
namespace {

/// The routines that we need of it. It may be loaded late and privately, as by Python, so they are not linked.
struct Scalapack {
  void* scope;
  void (*gridinfo)(int context, int* rows, int* columns, int* row, int* column);
  void (*get)(int context, int what, int* value);
  MPI_Comm (*communicator)(int handle);
  void (*warn)(int context, int line, const char* routine, const char* format, ...);
  void (*handle_error)(int context, const char* routine, int info);
};

/// Looks where the loader would: in the global scope, then among the dependencies of the caller's library.
Scalapack find_scalapack(const void* caller) {
  Scalapack found{.scope = RTLD_DEFAULT};
  Dl_info symbol;
  link_map* object = nullptr;
  if (dlsym(RTLD_DEFAULT, "Cblacs_gridinfo") == nullptr &&
      dladdr1(caller, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0)
    found.scope = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(found.scope, name));
  };
  find(found.gridinfo, "Cblacs_gridinfo");
  find(found.get, "Cblacs_get");
  find(found.communicator, "Cblacs2sys_handle");
  find(found.warn, "PB_Cwarn");
  find(found.handle_error, "PB_Cabort");
  dlerror();  // our failed searches are not the program's errors
  return found;
}

struct Grid {
  int context = -1, rows = -1, columns = -1, row = -1, column = -1;
};

/// A submatrix, as the caller passes it. `position` is that of the descriptor among the arguments.
struct Argument {
  const char *name, *descriptor_name;
  int position;
  const void* data;
  int row, column;  // from 1
  const int* descriptor;
};

// PBLAS numbers a fault by its argument, times 100, plus the entry in the longer of its two kinds of descriptor.
enum Entry : std::uint8_t {
  kind = 1,
  context,
  rows,
  columns,
  first_rows,
  first_columns,
  row_block,
  column_block,
  row_source,
  column_source,
  leading
};

Distributed read(Verdict& verdict, const Grid& grid, Type type, const Argument& argument, int m, int n) {
  const auto& [name, descriptor_name, position, data, row, column, descriptor] = argument;
  const bool nine_entries = descriptor[0] == 1;
  const auto entry = [&, descriptor = descriptor](Entry which) {
    return descriptor[which - (nine_entries && which >= row_block ? 3 : 1)];
  };
  const auto require = [&](bool holds, Entry which, const char* label, const char* rule, int bound) {
    return verdict.require(holds, 100 * argument.position + which, "%s%s is %d, but must be %s%d",
                           argument.descriptor_name, label, entry(which), rule, bound);
  };
  const int row_position = 100 * (position - 2), column_position = 100 * (position - 1);
  verdict.require(row >= 1, row_position, "I%s is %d, but must be at least 1", name, row);
  verdict.require(column >= 1, column_position, "J%s is %d, but must be at least 1", name, column);
  verdict.share(row_position, "I", name, row);
  verdict.share(column_position, "J", name, column);
  if (!require(nine_entries || entry(kind) == 2, kind, "(DTYPE_)", "1 or ", 2) ||
      !require(entry(context) == grid.context, context, "(CTXT_)", "the context of the other operands, ", grid.context))
    return {};

  const auto shared = [&](Entry which, const char* label, int least) {
    verdict.share(100 * argument.position + which, argument.descriptor_name, label, entry(which));
    require(entry(which) >= least, which, label, "at least ", least);
  };
  shared(first_rows, nine_entries ? "(MB_)" : "(IMB_)", 1);
  shared(first_columns, nine_entries ? "(NB_)" : "(INB_)", 1);
  shared(row_block, "(MB_)", 1);
  shared(column_block, "(NB_)", 1);
  shared(row_source, "(RSRC_)", -1);
  shared(column_source, "(CSRC_)", -1);
  require(entry(row_source) < grid.rows, row_source, "(RSRC_)", "below ", grid.rows);
  require(entry(column_source) < grid.columns, column_source, "(CSRC_)", "below ", grid.columns);
  const int least = m == 0 || n == 0 ? 0 : 1;
  require(entry(rows) >= least, rows, "(M_)", "at least ", least);
  require(entry(columns) >= least, columns, "(N_)", "at least ", least);
  require(entry(leading) >= 1, leading, "(LLD_)", "at least ", 1);
  if (least > 0 && entry(rows) > 0 && entry(columns) > 0) {
    verdict.require(Index{row} - 1 + m <= entry(rows), row_position,
                    "I%s is %d, but %d rows from there do not fit in %d", name, row, m, entry(rows));
    verdict.require(Index{column} - 1 + n <= entry(columns), column_position,
                    "J%s is %d, but %d columns from there do not fit in %d", name, column, n, entry(columns));
  }
  if (!verdict.ok()) return {};

  // A source of -1 gives every row, or column, of the grid a copy.
  const Dimension down{grid.rows, grid.columns}, across{grid.columns, 1};
  const bool rows_copied = entry(row_source) < 0, columns_copied = entry(column_source) < 0;
  const Axis row_axis = rows_copied ? Axis{} : Axis{down, entry(row_block), entry(first_rows), entry(row_source)};
  const Axis column_axis =
      columns_copied ? Axis{} : Axis{across, entry(column_block), entry(first_columns), entry(column_source)};
  const Dimension copies{(rows_copied ? grid.rows : 1) * (columns_copied ? grid.columns : 1),
                         columns_copied ? 1 : grid.columns};
  const int my_row = grid.row % row_axis.parts, my_column = grid.column % column_axis.parts;
  const int my_rows = static_cast<int>(row_axis.count(my_row, entry(rows)));
  require(least == 0 || entry(leading) >= my_rows || column_axis.count(my_column, entry(columns)) == 0, leading,
          "(LLD_)", "at least ", my_rows);
  const View whole{as_bytes(data), size_of(type), entry(leading) * size_of(type)};
  return {m,
          n,
          {row_axis.from(row - 1), column_axis.from(column - 1), copies},
          whole.from(row_axis.count(my_row, row - 1), column_axis.count(my_column, column - 1))};
}

struct Routine {
  const char *name, *upper_case;
  Type type;
};

struct Arguments {
  char transa, transb;
  int m, n, k;
  const void *alpha, *beta;
  Argument a, b, c;
};

void check_and_multiply(const Team& team, const Grid& grid, const Routine& routine, const Arguments& call) {
  Verdict verdict(routine.name);
  const auto flag = [&](int position, const char* name, char given) {
    const char letter = static_cast<char>(given & ~0x20);
    verdict.require(letter == 'N' || letter == 'T' || letter == 'C', 100 * position,
                    "%s is '%c', but must be N, T or C", name, given >= ' ' && given <= '~' ? given : '?');
    verdict.share(100 * position, name, Scalar{static_cast<double>(letter)});
    return letter;
  };
  const auto size = [&](int position, const char* name, int value) {
    verdict.require(value >= 0, 100 * position, "%s is %d, but must be at least 0", name, value);
    verdict.share(100 * position, "", name, value);
  };
  const auto input = [&](const Argument& argument, char letter, int m, int n) {
    if (letter == 'N') return read(verdict, grid, routine.type, argument, m, n);
    Distributed matrix = read(verdict, grid, routine.type, argument, n, m).transposed();
    matrix.local.conjugate = letter == 'C' && is_complex(routine.type);
    return matrix;
  };
  const char transa = flag(1, "TRANSA", call.transa), transb = flag(2, "TRANSB", call.transb);
  size(3, "M", call.m);
  size(4, "N", call.n);
  size(5, "K", call.k);
  const Product product{routine.type,
                        read_scalar(routine.type, call.alpha),
                        read_scalar(routine.type, call.beta),
                        input(call.a, transa, call.m, call.k),
                        input(call.b, transb, call.k, call.n),
                        read(verdict, grid, routine.type, call.c, call.m, call.n)};
  verdict.share(600, "ALPHA", product.alpha);
  verdict.share(1500, "BETA", product.beta);
  multiply(team, verdict, product, {{"", routine.name, ""}, {transa, transb}});
}

/// The upper halves of a 64-bit DTYPE_, M_ and N_ are zeros. One of them lies where a block size would, which cannot
/// be.
bool has_wide_integers(const Argument& argument) {
  const int* half = argument.descriptor;
  return (half[0] == 1 || half[0] == 2) && half[1] == 0 && half[5] == 0 && half[7] == 0;
}

/// False if the call is one for the program's own routine.
bool take_over(const Scalapack& scalapack, const Routine& routine, const Arguments& call) {
  if (scalapack.gridinfo == nullptr || scalapack.get == nullptr || scalapack.communicator == nullptr) return false;
  if (has_wide_integers(call.a) && has_wide_integers(call.b) && has_wide_integers(call.c)) return false;
  // Any good context leads to the other ranks, which must hear of a bad one.
  Grid grid;
  for (const Argument* argument : {&call.a, &call.b, &call.c})
    if (grid.row < 0) {
      grid.context = argument->descriptor[context - 1];
      scalapack.gridinfo(grid.context, &grid.rows, &grid.columns, &grid.row, &grid.column);
    }
  Verdict alone(routine.name);
  alone.require(grid.row >= 0, 100 * call.a.position + context, "DESCA(CTXT_) is %d, which is no grid of this process",
                call.a.descriptor[context - 1]);
  Fault fault = alone.fault();
  if (alone.ok()) {
    constexpr int handle_of_context = 10;
    int handle = 0, ranks = 0;
    scalapack.get(grid.context, handle_of_context, &handle);
    MPI_Comm comm = scalapack.communicator(handle);
    MPI_Comm_size(comm, &ranks);
    if (ranks != grid.rows * grid.columns) return false;  // a BLACS that keeps no communicator for the grid alone
    fault = caught(
        comm, [&] { check_and_multiply(team_of(comm, grid.row * grid.columns + grid.column), grid, routine, call); });
  }
  if (fault.status == TILEMUL_OK) return true;

  // As with xerbla, what happens next is the program's choice. ScaLAPACK's own handler ends all ranks.
  const int info =
      fault.position == 0 ? fault.status : -(fault.position % 100 == 0 ? fault.position / 100 : fault.position);
  if (scalapack.warn == nullptr || scalapack.handle_error == nullptr) return warn("%s", fault.message.data()), true;
  scalapack.warn(grid.context, -1, routine.upper_case, "%s", fault.message.data());
  scalapack.handle_error(grid.context, routine.upper_case, info);
  return true;
}

const Scalapack& scalapack_of(const void* caller) {
  static const Scalapack found = find_scalapack(caller);
  return found;
}

/// The routine that ours hides.
template <class Function>
Function* hidden(const Scalapack& scalapack, const char* name, Function* ours) {
  auto* next = reinterpret_cast<Function*>(dlsym(scalapack.scope == RTLD_DEFAULT ? RTLD_NEXT : scalapack.scope, name));
  if (next != nullptr && next != ours) return next;
  warn("%s: nothing was multiplied, since the program has no shared BLACS library", name);
  return nullptr;
}

}  // namespace

#define TILEMUL_PBLAS_GEMM(name, upper_case, type)                                                                \
  extern "C" [[gnu::visibility("default")]] void name##_(                                                         \
      const char* transa, const char* transb, const int* m, const int* n, const int* k, const void* alpha,        \
      const void* a, const int* ia, const int* ja, const int* desca, const void* b, const int* ib, const int* jb, \
      const int* descb, const void* beta, void* c, const int* ic, const int* jc, const int* descc) {              \
    const Scalapack& scalapack = scalapack_of(__builtin_return_address(0));                                       \
    if (take_over(scalapack, {#name, #upper_case, Type::type},                                                    \
                  {*transa,                                                                                       \
                   *transb,                                                                                       \
                   *m,                                                                                            \
                   *n,                                                                                            \
                   *k,                                                                                            \
                   alpha,                                                                                         \
                   beta,                                                                                          \
                   {"A", "DESCA", 10, a, *ia, *ja, desca},                                                        \
                   {"B", "DESCB", 14, b, *ib, *jb, descb},                                                        \
                   {"C", "DESCC", 19, c, *ic, *jc, descc}}))                                                      \
      return;                                                                                                     \
    if (auto* theirs = hidden(scalapack, #name "_", name##_))                                                     \
      theirs(transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc);         \
  }

TILEMUL_PBLAS_GEMM(psgemm, PSGEMM, float32)
TILEMUL_PBLAS_GEMM(pdgemm, PDGEMM, float64)
TILEMUL_PBLAS_GEMM(pcgemm, PCGEMM, complex64)
TILEMUL_PBLAS_GEMM(pzgemm, PZGEMM, complex128)

}  // namespace tilemul::internal::mpi
