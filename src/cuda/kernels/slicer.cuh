// Brings an operand of the exact kernels into shared memory, as [p][line] whatever its layout in global memory.
#pragma once

#include "cuda/kernels/tile.cuh"

namespace tilemul::internal::cuda {

/// `depth` numbers of each of `lines` lines. The padding, and for float64 the order of the rows, keep both the
/// transposing copies and the tensor cores' loads free of bank conflicts.
template <class Real, int lines, int depth>
struct Slice {
  static constexpr int pitch = lines + 16 / sizeof(Real);
  Real numbers[depth * pitch];

  static constexpr TILEMUL_INLINE int offset(unsigned p) {
    return static_cast<int>(sizeof(Real) == 4 ? p : p / 8 * 8 + p % 4 * 2 + p / 4 % 2) * pitch;
  }
};

/// A thread's share of the copies. It has one p in each slice, and takes vectors or single numbers at equal distances.
template <class Real, int lines, int depth, int threads>
class Slicer {
  static constexpr int width = 16 / sizeof(Real), apart = threads / depth;
  static_assert(apart % width == 0);

 public:
  using Target = Slice<Real, lines, depth>;
  /// A part is one vector, or as many single numbers.
  static constexpr int parts = (lines - 1) / (apart * width) + 1;

  TILEMUL_INLINE Slicer(const Lines& operand, int item, Index first_line, Index first_p)
      : jump_(apart / 2 * operand.pair_stride), stride_(depth * operand.depth_stride) {
    const int count = within(operand.count - first_line, lines), thread = threadIdx.x;
    vectors_ = operand.vectors && count % width == 0;
    // Neighbouring lanes go along the shorter stride. Along k, they take as many lines as fill a vector of the slice.
    int line = thread % apart * (vectors_ ? width : 1);
    p_ = thread / apart;
    if (operand.along_k) {
      const int group = thread / width;
      line = group / depth * width + thread % width;
      p_ = group % depth;
    }
    place_ = Target::offset(p_) + line;
    present_ = count - line;
    next_ = operand.data + item * operand.batch_stride + ((first_line + line) >> 1) * operand.pair_stride +
            (line & 1) * operand.step + (first_p + p_) * operand.depth_stride;
  }

  /// Comes before the copies of a slice that has only `count` numbers of each line, or none.
  TILEMUL_INLINE void pad(Target& slice, int count, Real padding) {
    if (p_ >= count) present_ = 0;
#pragma unroll 1
    for (unsigned i = count * lines + threadIdx.x; count > 0 && i < depth * lines; i += threads)
      slice.numbers[Target::offset(i / lines) + i % lines] = padding;
  }

  /// Starts the copies of one of several turns. Lines past the edge are left as they are. Several turns lie between
  /// the arithmetic, where copies that do nothing cost less than a branch.
  TILEMUL_INLINE void fetch(Target& slice, int turn, int turns) {
    const auto numbers_before = [turns](int some) { return (some * parts + turns - 1) / turns * width; };
    const int first = numbers_before(turn), end = numbers_before(turn + 1);
    const std::uint32_t to = ptx::shared_address(&slice) + place_ * sizeof(Real);
    if (turns > 1 || vectors_) {
#pragma unroll
      for (int i = first; i < end; i += width)
        ptx::copy_if<16>(vectors_ && i * apart < present_, to + i * apart * sizeof(Real),
                         next_ + i * apart * sizeof(Real));
    }
    if (turns > 1 || !vectors_) {
      const Byte* from = next_ + first * jump_;
#pragma unroll
      for (int i = first; i < end; ++i, from += jump_)
        ptx::copy_if<sizeof(Real)>(!vectors_ && i * apart < present_, to + i * apart * sizeof(Real), from);
    }
    if (turn == turns - 1) next_ += stride_;
  }

 private:
  const Index jump_, stride_;  // between its numbers, and between slices
  const Byte* next_;           // the thread's first number in the next slice
  int p_, place_;
  int present_;  // lines from its first to the edge
  bool vectors_;
};

}  // namespace tilemul::internal::cuda
