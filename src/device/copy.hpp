// Copies within the host's memory, on several threads.
#pragma once

#include "core/matrix.hpp"

namespace tilemul::internal::device {

/// Nothing is conjugated. If either view has a structure, only the elements of its stored triangle are copied.
void copy_block(Index element, View from, View to, Index rows, Index columns, int threads);

/// The same for what a device has computed as a general matrix: a Hermitian diagonal becomes real, as on the CPU.
void copy_result(const View& from, const Matrix& to, int threads);

}  // namespace tilemul::internal::device
