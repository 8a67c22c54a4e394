// Programs limit their BLAS's threads through that library's own variables and functions, as threadpoolctl and joblib
// do. Once we take its calls, such a limit is meant for us too.
#pragma once

namespace tilemul::internal {

/// Looks for an OpenBLAS or MKL among the loaded libraries.
void follow_host_threads();

/// The count that it has been limited to, or `max_threads`.
int host_thread_limit();

}  // namespace tilemul::internal
