// The program that `tilemul multiply --mpi` becomes on each rank, so that the command itself needs no MPI.
// Its arguments: A B OUTPUT THREADS MEMORY_MIB.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "common/process.hpp"
#include "common/status.hpp"
#include "files/matrix_reader.hpp"
#include "files/npy.hpp"
#include "files/output_file.hpp"
#include "tilemul/mpi.hpp"

namespace tilemul::cli {
namespace {

using namespace files;

int rank = 0;

std::string broadcast(std::string text, int root) {
  int size = static_cast<int>(text.size());
  MPI_Bcast(&size, 1, MPI_INT, root, MPI_COMM_WORLD);
  text.resize(size);
  MPI_Bcast(text.data(), size, MPI_CHAR, root, MPI_COMM_WORLD);
  return text;
}

/// Runs what may fail on some ranks only. The first of those has all throw its error.
void together(const std::function<void()>& step) {
  std::string error;
  try {
    step();
  } catch (const std::exception& failure) {
    error = failure.what() + (rank == 0 ? "" : fmt::format(" (on rank {})", rank));
  }
  int first = error.empty() ? INT32_MAX : rank;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (first != INT32_MAX) throw std::runtime_error(broadcast(error, first));
}

/// Calls `visit(rows, columns, part)` on pieces of this rank's blocks, with their places in the whole.
template <class T, class Visit>
void for_pieces(mpi::Matrix<T>& matrix, Index most_rows, Index most_columns, const Visit& visit) {
  const auto each = [](Index size, Index block, Index most, const auto& body) {
    for (Index first = 0, count = 0; first < size; first += count)
      body(first, count = std::min({most, size - first, block - first % block}));
  };
  const View<T> local = matrix.local();
  const mpi::Layout& layout = matrix.layout();
  each(local.rows(), layout.grid_rows == 1 ? INT64_MAX : layout.row_block, most_rows, [&](Index i, Index rows) {
    each(local.columns(), layout.grid_columns == 1 ? INT64_MAX : layout.column_block, most_columns,
         [&](Index j, Index columns) {
           visit(Span{matrix.global_row(i), rows}, Span{matrix.global_column(j), columns},
                 local.block(i, j, rows, columns));
         });
  });
}

/// The file is mapped, so a rank reads only the pages that it touches.
template <class T>
void read_part(const StoredMatrix& file, mpi::Matrix<T>& matrix) {
  std::vector<T> buffer;
  for_pieces(matrix, 64, 1024, [&](Span rows, Span columns, const View<T>& part) {
    const View<const T> stored = file.block(rows, columns, buffer);
    for (Index i = 0; i < rows.size; ++i)
      for (Index j = 0; j < columns.size; ++j) part(i, j) = stored(i, j);
  });
}

template <class T>
void write_part(mpi::Matrix<T>& matrix, const std::string& path, Index data_offset, const std::string& name) {
  const std::string failure = "cannot write " + name;
  const int file = require(open(path.c_str(), O_WRONLY | O_CLOEXEC), failure);
  const bool whole_rows = matrix.local().columns() == matrix.columns();
  for_pieces(matrix, whole_rows ? INT64_MAX : 1, INT64_MAX, [&](Span rows, Span columns, const View<T>& part) {
    const Index start = data_offset + (rows.first * matrix.columns() + columns.first) * Index{sizeof(T)};
    const Index bytes = rows.size * columns.size * Index{sizeof(T)};
    for (Index done = 0; done < bytes;)
      done +=
          require(pwrite(file, reinterpret_cast<const char*>(part.data()) + done, bytes - done, start + done), failure);
  });
  require(fsync(file), failure);
  require(close(file), failure);
}

void multiply_files(const std::string& a_path, const std::string& b_path, const std::string& c_path,
                    const mpi::Options& options) {
  std::optional<MatrixReader> a, b;
  std::optional<OutputFile> output;  // rank 0 makes the file, and puts it in place once all have written
  files::Layout layout;
  together([&] {
    layout = product_layout(a.emplace(a_path, TextOptions()), b.emplace(b_path, TextOptions()));
    if (layout.type == TILEMUL_FLOAT16 || layout.type == TILEMUL_INT32)
      throw std::runtime_error("--mpi has no products of float16 or of integers; convert one file to float32");
    if (rank != 0) return;
    if (byte_count(layout) < 0)
      throw std::runtime_error("the shape " + to_string(layout.shape) + " is too large for any file");
    output.emplace(c_path).require_space(byte_count(layout));
    output->write(format_npy_header(layout));
  });
  const std::string partial = broadcast(rank == 0 ? output->partial_file() : "", 0);
  const StoredMatrix left = a->as_left(), right = b->as_right();
  with_blas_type(layout.type, [&]<class T>(T) {
    const Index m = left.rows(), n = right.columns(), k = left.columns();
    const auto layouts = mpi::best_layouts<T>(MPI_COMM_WORLD, m, n, k, options);
    mpi::Matrix<T> x(MPI_COMM_WORLD, m, k, layouts[0]), y(MPI_COMM_WORLD, k, n, layouts[1]);
    mpi::Matrix<T> product(MPI_COMM_WORLD, m, n, layouts[2]);
    together([&] { read_part(left, x), read_part(right, y); });
    mpi::matmul(x, y, product, options);
    together([&] { write_part(product, partial, static_cast<Index>(format_npy_header(layout).size()), c_path); });
  });
  together([&] {
    if (rank == 0) output->commit();
  });
}

int on_each_rank(int argc, char** argv) {
  if (argc != 6) throw std::runtime_error("this program is started by: mpirun tilemul multiply --mpi");
  int provided = 0, status = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    multiply_files(argv[1], argv[2], argv[3], {std::atoll(argv[5]) << 20, {.threads = std::atoi(argv[4])}});
  } catch (const std::runtime_error& error) {  // which every rank has
    if (rank == 0) std::fprintf(stderr, "tilemul: %s\n", error.what());
    status = refused;
  }
  MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace tilemul::cli

int main(int argc, char** argv) { return tilemul::cli::exit_status(tilemul::cli::on_each_rank, argc, argv); }
