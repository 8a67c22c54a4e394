// Y = softmax(scale Q K' + mask) V, for each head of each sequence, once the arguments are checked.
#pragma once

#include "cpu/layers/layer.hpp"

namespace tilemul::internal {

/// A matrix for each head of each sequence, with a row for each position.
struct Heads {
  ElementView first;
  Index sequence_stride = 0, head_stride = 0;

  bool given() const { return first.data != nullptr; }
  ElementView of(Index sequence, Index head) const {
    return first.moved(sequence * sequence_stride + head * head_stride);
  }
};

struct Attention {
  Index sequences = 0, key_heads = 0, group = 1;  // so many heads of Q share one of K and V
  Index queries = 0, keys = 0, depth = 0, value_depth = 0;
  Heads q, k, v, y;
  Heads mask;        // queries x keys, of floats or flags; optional
  Heads log_totals;  // queries x 1; an optional output
  Index past = 0;    // query i sees no key after past + i
  float scale = 1;
  int threads = 0;
};

/// The outputs overlap nothing. False, with nothing written, if there is no memory.
bool attend(const Attention& attention);

}  // namespace tilemul::internal
