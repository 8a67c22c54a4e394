#include "device/resident.hpp"

#include <cstdlib>
#include <numeric>

#include "core/public.hpp"
#include "kernels/common.hpp"

namespace tilemul::internal::device {
namespace {

constexpr Range first_run{0, run_length};

Index pitch_for(Index length, Type type) { return round_up(length * size_of(type), 256); }

bool lies_by_rows(const Matrix& matrix) {
  return std::abs(matrix.view.column_stride) < std::abs(matrix.view.row_stride);
}

/// A panel fills the ring, unless that would pin more than 32 MiB.
Index slot_bytes(const Matrix& a) {
  const Index panel = std::max(a.rows, a.columns) * run_length * size_of(a.type);
  return std::min(round_up(panel / Staging::slots, page_bytes), Index{8} << 20);
}

tilemul_plugin_matrix in_memory(void* memory, const Placement& place, bool conjugate = false) {
  const Index step = place.pitch / size_of(place.type);
  return {.memory = memory,
          .offset = place.offset,
          .row_stride = place.by_rows ? step : 1,
          .column_stride = place.by_rows ? 1 : step,
          .batch_stride = 0,
          .type = public_type(place.type),
          .conjugate = conjugate ? 1 : 0,
          .zero_point = 0};
}

/// What a run's exchanges come to. A row below the run can only receive one of the run's own.
struct Permutation {
  Permutation(const Pivots& pivots, Range run) : count(run.size()) {
    std::iota(places, places + count, run.begin);
    std::iota(sources, sources + count, run.begin);
    for (Index i = 0; i < run.size(); ++i) {
      const Index row = pivots[run.begin + i], other = std::find(places, places + count, row) - places;
      if (other == count) {
        places[count] = sources[count] = row;
        ++count;
      }
      std::swap(sources[i], sources[other]);
    }
  }

  Index count;
  Index places[2 * run_length], sources[2 * run_length];  // the run's own rows come first
};

}  // namespace

Resident::Resident(Device& device, const Elimination& elimination, Error& error)
    : device_(device),
      lock_(device.busy),
      space_(device.workspace),
      job_(elimination),
      error_(error),
      staging_(device, slot_bytes(job_.a), job_.threads, error) {
  const Matrix& a = job_.a;
  const Range rows = job_.kind == Elimination::lu ? Range{0, a.rows} : job_.rows_after(first_run);
  const Range columns = job_.columns_after(first_run);
  // An exchange of rows is then a plain copy.
  const bool by_rows = job_.kind == Elimination::lu || lies_by_rows(a);
  const Index pitch = pitch_for((by_rows ? columns : rows).size(), a.type);
  matrix_ = Placement{a.type, by_rows, pitch}.from(-rows.begin, -columns.begin);

  Index bytes = (by_rows ? rows : columns).size() * pitch;
  for (auto& [left, right] : factor_offsets_) {
    left = bytes;
    right = left + run_length * pitch_for(rows.size(), a.type);
    bytes = right + (job_.kind == Elimination::cholesky ? 0 : run_length * pitch_for(columns.size(), a.type));
  }
  if (bytes > device.room()) {
    error.set(TILEMUL_OUT_OF_MEMORY, "%s: the matrix does not fit its budget", device.name);
  } else if (device.reserve_workspace(bytes, Staging::slots * slot_bytes(a), error)) {
    staging_.upload(a.block(rows, columns), block(rows, columns));
    order(space_.in, space_.run);
  }
}

Resident::~Resident() {
  for (const Stream* stream : {&space_.in, &space_.run, &space_.out}) stream->finish(error_);
  device_.end_turn(error_);
}

Placement Resident::pivot_rows(Range run) const {
  // OpenCL copies within a buffer only between lines of one pitch.
  return {matrix_.type, true, matrix_.pitch, factor_offsets_[run.begin / run_length % 2][1]};
}

void Resident::order(const Stream& first, const Stream& then) {
  if (Event done; error_.ok() && done.record(first, error_)) done.hold_back(then, error_);
}

void Resident::publish() { order(space_.run, space_.out); }

void Resident::copy_rows(const Placement& from, const Placement& to, Index rows, Index columns) {
  const auto region = [&](const Placement& place) { return device_.at(space_.memory, place.offset, place.pitch); };
  if (error_.ok()) space_.run.copy(region(to), region(from), columns * size_of(from.type), rows, error_);
}

void Resident::exchange(Range run) {
  const Index width = job_.columns_after(run).size();
  const Placement rest = matrix_.from(0, run.end), gathered = pivot_rows(run);
  const Permutation moves(job_.pivots, run);
  copy_rows(rest.from(run.begin, 0), gathered, run.size(), width);
  for (Index i = 0; i < run.size(); ++i)
    if (moves.sources[i] != moves.places[i]) copy_rows(rest.from(moves.sources[i], 0), gathered.from(i, 0), 1, width);
  publish();
  for (Index i = run.size(); i < moves.count; ++i)
    copy_rows(rest.from(moves.sources[i], 0), rest.from(moves.places[i], 0), 1, width);
}

/// Both factors start at the corner of the trailing matrix.
void Resident::multiply(const Placement& left, const Placement& right, Range run, Range rows, Range columns) {
  const Scalar beta = run.begin == 0 ? job_.beta : 1;
  tilemul_plugin_product product{};
  product.m = rows.size();
  product.n = columns.size();
  product.k = run.size();
  product.count = 1;
  product.alpha[0] = -1;
  product.beta[0] = beta.re;
  product.beta[1] = beta.im;
  product.a = in_memory(space_.memory, left.from(rows.begin - job_.rows_after(run).begin, 0));
  product.b = in_memory(space_.memory, right.from(0, columns.begin - run.end), job_.right.view.conjugate);
  product.c = in_memory(space_.memory, block(rows, columns));
  product.arithmetic = TILEMUL_NATIVE;
  if (error_.ok()) space_.run.gemm(product, error_);
}

void Resident::subtract(Range run) {
  const Range rows = job_.rows_after(run), columns = job_.columns_after(run);
  const Range next{run.end, std::min(columns.end, run.end + run_length)};
  // The run before last had this room. Its update is complete, since a later panel has arrived.
  const auto send = [&](const Matrix& finished, int side) {
    const bool by_rows = lies_by_rows(finished);
    const Placement place{finished.type, by_rows, pitch_for(by_rows ? finished.columns : finished.rows, finished.type),
                          factor_offsets_[run.begin / run_length % 2][side]};
    staging_.upload(finished, place);
    return place;
  };
  const bool is_triangle = job_.kind == Elimination::cholesky;
  const Placement left = send(job_.a.block(rows, run).general(), 0);
  const Placement right = is_triangle ? left.transposed() : send(job_.right.block(run, columns), 1);
  order(space_.in, space_.run);
  multiply(left, right, run, rows, next);
  publish();
  device_.tiles.add(1);
  // A triangle goes in block columns, which spend a sixteenth of their work above the diagonal.
  const Index width = is_triangle ? round_up(ceil_div(columns.size(), 16), run_length) : columns.size();
  for (const Range some : split({next.end, columns.end}, width))
    multiply(left, right, run, job_.a.view.stored_rows(rows, some), some);
}

}  // namespace tilemul::internal::device
