// The trailing matrix of an elimination, kept on one device. It goes up once. For each run the finished factors follow
// it and the next panel comes down, so the copies grow as n^2.
#pragma once

#include "device/elimination.hpp"
#include "device/staging.hpp"

namespace tilemul::internal::device {

/// Everything here but a download is only queued. After an error, nothing more is.
class Resident {
 public:
  /// Holds the device for as long as it lives. The error is TILEMUL_OUT_OF_MEMORY if the matrix does not fit.
  Resident(Device& device, const Elimination& elimination, Error& error);
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  ~Resident();

  /// Applies a run's pivots to the columns after it. The run's own rows go to `pivot_rows`.
  void exchange(Range run);

  /// Sends a finished run. The next panel loses it first, so the rest is updated while the CPU works on that panel.
  void subtract(Range run);

  /// Has later downloads wait for all that is queued by now. The two above do so for the pivot rows and the next panel.
  void publish();

  Placement block(Range rows, Range columns) const { return matrix_.from(rows.begin, columns.begin); }
  Placement pivot_rows(Range run) const;

  Staging& staging() { return staging_; }

 private:
  void order(const Stream& first, const Stream& then);
  void copy_rows(const Placement& from, const Placement& to, Index rows, Index columns);
  void multiply(const Placement& left, const Placement& right, Range run, Range rows, Range columns);

  Device& device_;
  const std::lock_guard<std::mutex> lock_;
  Device::Workspace& space_;
  const Elimination& job_;
  Error& error_;
  Staging staging_;
  Placement matrix_;
  Index factor_offsets_[2][2]{};  // of the left and the right factor, for even and odd runs
};

}  // namespace tilemul::internal::device
