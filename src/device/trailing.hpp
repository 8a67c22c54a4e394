// An elimination whose updates go to devices. It cannot fail.
//
// The host keeps the trailing matrix as the caller gave it, apart from exchanges of rows, and it has all the finished
// factors. So any block that a device does not deliver is one product away, whose k is the count of finished columns.
// If the matrix is on no device, every block is such a product, and takes the route of any other.
#pragma once

#include <atomic>
#include <optional>

#include "device/resident.hpp"

namespace tilemul::internal::device {

class Trailing {
 public:
  /// Finishes a run's panel on the CPU, and in LU its rows of U too. Returns whether to go on.
  using Step = bool (*)(const void* context, Trailing& trailing, Range run);

  /// The matrix stays on `home`, if there is one and it has room.
  Trailing(const Elimination& elimination, Device* home);

  /// After a step that stops, the columns after its run have lost the runs before it.
  void eliminate(Step step, const void* context, const std::atomic<bool>& abandoned);

  /// For a step of LU that has its pivots: exchanges rows in the other columns, and brings the run's rows up to date.
  void exchange(Range run);

  /// The most that a step may use.
  int threads() const { return job_.threads; }

 private:
  void fetch(Range rows, Range columns, bool pivot_rows = false);
  void compute(Range rows, Range columns);
  void swap_rows(Range columns, Range rows) const;
  void exchange_in_panels();

  const Elimination& job_;
  Device* const home_;
  Error error_;
  std::optional<Resident> resident_;
  bool streams_ = true;   // whether products that the host starts may go to devices
  Index subtracted_ = 0;  // the finished columns, whose runs a block has lost once it is fetched
  Index pivoted_ = 0;     // the pivots that are known
  Index exchanged_ = 0;   // those of them that every finished panel has taken
};

/// For the BLAS and LAPACK: by the default route, with a warning of what goes wrong. Returns false, and does nothing,
/// if the caller is to keep it on the CPU. Otherwise the steps run on a thread of the library's.
bool divert(const Elimination& elimination, Trailing::Step step, const void* context);

template <class Step>
bool divert(const Elimination& elimination, const Step& step) {
  const auto call = [](const void* context, Trailing& trailing, Range run) {
    return (*static_cast<const Step*>(context))(trailing, run);
  };
  return divert(elimination, call, &step);
}

}  // namespace tilemul::internal::device
