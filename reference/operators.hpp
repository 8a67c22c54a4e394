// The programs of docs/internals/arithmetic.md for attention, softmax, norms, sums and functions, in plain loops.
#pragma once

#include "reference/layers.hpp"

namespace tilemul::reference {

/// Of a tilemul_function or a tilemul_activation.
float apply(int32_t function, float x);

// Along each row. Results are float32, before an output's rounding.
Table reduce(int32_t reduction, const Table& x);
Table softmax(const Table& x, bool logarithmic);
/// Empty gains or biases are left out.
Table layer_norm(const Table& x, const Table& gains, const Table& biases, double epsilon);

/// One head. Query i sees no key after past + i. The mask holds floats, or is empty. The result has one more column
/// than V, for the logarithm of the total.
Table attention(const Table& q, const Table& k, const Table& v, const Table& mask, Index past, float scale);

}  // namespace tilemul::reference
