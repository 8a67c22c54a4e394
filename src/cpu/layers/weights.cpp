#include "cpu/layers/weights.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/problem.hpp"
#include "cpu/layers/values.hpp"
#include "kernels/select.hpp"
#include "runtime/scratch.hpp"
#include "runtime/tasks.hpp"
#include "runtime/threads.hpp"

namespace tilemul::internal {
namespace {

/// One value for each output of a sliver.
template <class Value>
using Line = std::array<Value, sliver_outputs>;

template <class Lined>
Byte* bytes_of(Lined& lines) {
  return reinterpret_cast<Byte*>(&lines);
}

/// A step beyond it is still finite.
constexpr float largest_quantised = 0x1p127F;

/// rint, clamped to a type of at most 8 bits.
std::int32_t nearest(float value, std::int32_t zero, const TypeTraits& type) {
  const auto whole =
      std::bit_cast<std::int32_t>(std::clamp(value, -512.0F, 512.0F) + rounder) - std::bit_cast<std::int32_t>(rounder);
  return std::clamp(whole + zero, type.lowest, type.highest);
}

/// Rounds up to 16 significant bits, so that a product with a zero point is exact.
float shortened(float scale) { return std::bit_cast<float>((std::bit_cast<std::uint32_t>(scale) + 0xff) & ~0xffU); }

/// Packs one sliver. It stops at the first value that cannot be stored.
class SliverPacker {
 public:
  SliverPacker(const Weights& weights, const Unpacked& given, Index sliver)
      : weights_(weights),
        given_(given),
        type_(traits(weights.type)),
        offset_(offset_into(weights.type, stored_type(weights.type))),
        sliver_(sliver) {
    const Index per_item = weights.sliver_of(1, 0);
    const Range outputs = piece(weights.outputs, sliver_outputs, sliver % per_item);
    first_ = sliver / per_item * weights.outputs + outputs.begin;
    count_ = outputs.size();
  }

  BadValue pack() {
    Line<std::int32_t> totals{};
    Byte* to = as_bytes(weights_.slivers) + sliver_ * weights_.sliver_bytes;
    const Index filled = weights_.depth * type_.bits / 32 * line_bytes;
    std::memset(to + filled, 0, weights_.sliver_bytes - filled);
    for (Index group = 0; group < weights_.groups(); ++group) {
      const Range depth =
          weights_.group_size == 0 ? Range{0, weights_.depth} : piece(weights_.depth, weights_.group_size, group);
      if (is_integer(weights_.type)) enter_group(group, depth);
      for (const Range chunk : split(depth, chunk_depth)) {
        Byte* lines = to + chunk.begin * type_.bits / 32 * line_bytes;
        if (type_.bits == 32 && chunk.size() == chunk_depth) {
          load_floats(chunk, lines);
          continue;
        }
        convert(chunk);
        if (bad_.name != nullptr) return bad_;
        if (type_.bits == 32) std::memcpy(lines, bytes_of(floats_), chunk.size() * line_bytes);
        if (type_.bits < 32)
          narrow_kernels().encode_lines(type_.bits, bytes_of(integers_), chunk.size(), offset_, lines,
                                        bytes_of(totals));
      }
    }
    if (weights_.totals != nullptr) {
      for (Index i = 0; i < count_; ++i)
        totals[i] = static_cast<std::int32_t>(totals[i] - weights_.depth * (zero_[i] + offset_));
      std::memcpy(as_bytes(weights_.totals) + sliver_ * line_bytes, &totals, line_bytes);
    }
    return bad_;
  }

  bool exact_offsets() const { return exact_offsets_; }
  bool seven_bits() const { return is_integer(given_.w.type) && past_least_ < 128; }

 private:
  void require(bool fits, const char* name, Index output, Index column, double value) {
    if (!fits && bad_.name == nullptr) bad_ = {name, first_ + output, column, value};
  }
  bool fits(std::int32_t value) const { return value >= type_.lowest && value <= type_.highest; }

  void load_floats(Range chunk, Byte* lines) const {
    load_chunk(given_.w.from(first_, chunk.begin), count_, chunk.size(), 0, unused_bits, lines);
  }

  void enter_group(Index group, Range depth) {
    if (is_integer(given_.w.type)) {
      scale_.fill(1);
      zero_.fill(given_.w.zero_point);
      if (given_.scales.data != nullptr)
        load(given_.scales.from(first_, group).transposed(), 1, count_, {bytes_of(scale_), 0});
      if (given_.zeros.data != nullptr)
        load(given_.zeros.from(first_, group).transposed(), 1, count_, {bytes_of(zero_), 0});
      for (Index i = 0; i < count_; ++i) {
        require(std::isfinite(scale_[i]), "scales", i, group, scale_[i]);
        require(fits(zero_[i]), "zero_points", i, group, zero_[i]);
      }
    } else {
      choose_scales(depth);
    }
    if (bad_.name != nullptr) return;
    const auto line = [&](const Lines& lines) {
      return as_bytes(lines.data) + sliver_ * lines.sliver + group * lines.group;
    };
    std::fill(scale_.begin() + count_, scale_.end(), std::bit_cast<float>(unused_bits));
    std::memcpy(line(weights_.scales), &scale_, line_bytes);
    Line<std::int32_t> stored{};
    for (Index i = 0; i < sliver_outputs; ++i) stored[i] = zero_[i] + offset_;
    for (Index i = 0; i < count_; ++i)
      exact_offsets_ = exact_offsets_ && scale_[i] * static_cast<float>(stored[i]) == double{scale_[i]} * stored[i];
    if (weights_.zeros.sliver != 0 || (sliver_ == 0 && group == 0))
      std::memcpy(line(weights_.zeros), &stored, line_bytes);
  }

  void choose_scales(Range depth) {
    Line<float> least{}, greatest{};
    for (const Range chunk : split(depth, chunk_depth)) {
      load_floats(chunk, bytes_of(floats_));
      for (Index p = 0; p < chunk.size(); ++p)
        for (Index i = 0; i < count_; ++i) {
          require(std::abs(floats_[p][i]) <= largest_quantised, "W", i, chunk.begin + p, floats_[p][i]);
          least[i] = std::min(least[i], floats_[p][i]);
          greatest[i] = std::max(greatest[i], floats_[p][i]);
        }
    }
    const auto highest = static_cast<float>(type_.highest);
    for (Index i = 0; i < sliver_outputs; ++i) {
      const float extreme = -least[i] >= greatest[i] ? least[i] : greatest[i];
      scale_[i] = weights_.type == Type::int8   ? std::abs(extreme) / highest
                  : weights_.type == Type::int4 ? extreme / -8
                                                : shortened(greatest[i] / highest - least[i] / highest);
      zero_[i] = type_.lowest < 0 || scale_[i] == 0 ? 0 : nearest(-least[i] / scale_[i], 0, type_);
    }
  }

  /// Leaves float32 in `floats_`, and the bits of any other type in `integers_`.
  void convert(Range chunk) {
    const Index depth = chunk.size();
    const auto each = [&](const auto& visit) {
      for (Index p = 0; p < depth; ++p)
        for (Index i = 0; i < count_; ++i) visit(p, i);
    };
    if (is_integer(given_.w.type)) {
      load_chunk(given_.w.from(first_, chunk.begin), count_, depth, -offset_, unused_bits, bytes_of(integers_));
      return each([&](Index p, Index i) {
        require(fits(integers_[p][i]), "W", i, chunk.begin + p, integers_[p][i]);
        past_least_ |= static_cast<std::uint32_t>(integers_[p][i]) + offset_ - seven_bits_least;
      });
    }
    load_floats(chunk, bytes_of(floats_));
    if (is_integer(weights_.type)) {
      fill({bytes_of(integers_), 0}, 1, chunk_depth * sliver_outputs, -offset_);
      each([&](Index p, Index i) {
        integers_[p][i] = scale_[i] == 0 ? 0 : nearest(floats_[p][i] / scale_[i], zero_[i], type_);
      });
    } else if (type_.bits == 16) {
      std::array<Line<std::uint16_t>, chunk_depth> halves;
      store({bytes_of(floats_), 0}, 1, chunk_depth * sliver_outputs, {weights_.type, bytes_of(halves), 0, 1});
      load({Type::int16, bytes_of(halves), 0, 1}, 1, chunk_depth * sliver_outputs, {bytes_of(integers_), 0});
      const int infinity = weights_.type == Type::float16 ? 0x7c00 : 0x7f80;
      each([&](Index p, Index i) {
        require((halves[p][i] & 0x7fff) != infinity || std::isinf(floats_[p][i]), "W", i, chunk.begin + p,
                floats_[p][i]);
      });
    }
  }

  const Weights& weights_;
  const Unpacked& given_;
  const TypeTraits type_;
  const std::int32_t offset_;
  Index sliver_, first_, count_;
  BadValue bad_;
  bool exact_offsets_ = true;
  std::uint32_t past_least_ = 0;  // the bits of every stored weight less `seven_bits_least`
  Line<float> scale_{};
  Line<std::int32_t> zero_{};
  alignas(line_bytes) std::array<Line<float>, chunk_depth> floats_;
  std::array<Line<std::int32_t>, chunk_depth> integers_;
};

/// Calls `visit(item, outputs, row)` for the part of each sliver that lies in some rows of all items.
template <class Visit>
void for_each_sliver(const Weights& weights, Range rows, const Visit& visit) {
  for (Index row = rows.begin; row < rows.end && weights.depth > 0;) {
    const Index first = row % weights.outputs;
    const Range some{first, std::min({round_up(first + 1, sliver_outputs), weights.outputs, first + rows.end - row})};
    visit(row / weights.outputs, some, row);
    row += some.size();
  }
}

Piece piece_at(const Weights& weights, Index item, Index output, Range depth) {
  Piece piece{};
  piece.slivers = 1;
  piece.depth = depth.size();
  weights.locate(item, output, depth.begin, piece);
  return piece;
}

void decode(const Weights& weights, const Piece& piece, Byte* lines) {
  narrow_kernels().decode[static_cast<int>(stored_type(weights.type))](piece, lines);
}

}  // namespace

void Weights::locate(Index item, Index output, Index p, Piece& piece) const {
  const Index sliver = sliver_of(item, output);
  piece.w = slivers + sliver * sliver_bytes + p * traits(type).bits / 32 * line_bytes;
  piece.w_sliver = sliver_bytes;
  if (!is_integer(type)) return;
  const Index group = group_size == 0 ? 0 : p / group_size;
  const auto from = [&](const Lines& lines) {
    return Lines{lines.data + sliver * lines.sliver + group * lines.group, lines.sliver, lines.group};
  };
  piece.groups.size = group_size == 0 ? run_length : group_size;
  piece.groups.scales = from(scales);
  piece.groups.zeros = from(zeros);
}

bool Weights::allocate(const Unpacked& given) {
  const int bits = traits(type).bits;
  const Index count = sliver_count();
  // An odd count of lines keeps slivers that are read together out of each other's cache sets.
  sliver_bytes = (round_up(ceil_div(depth * bits, 32), bits < 32 ? 16 : 1) | 1) * line_bytes;
  const Index group_bytes = is_integer(type) ? groups() * line_bytes : 0;
  const bool one_zero =
      groups() > 1 && (is_integer(given.w.type) ? given.zeros.data == nullptr : traits(type).lowest < 0);
  const Index zero_bytes = one_zero ? 0 : group_bytes;
  const Index total_bytes = groups() == 1 ? group_bytes : 0;
  if (__builtin_mul_overflow(count, sliver_bytes + group_bytes + zero_bytes + total_bytes, &bytes)) return false;
  bytes += line_bytes;

  // Weights are read from end to end in every call, so TLB misses count.
  void* block = nullptr;
  if (posix_memalign(&block, bytes >= huge_page ? huge_page : line_bytes, bytes) != 0) return false;
  memory.reset(block);
  if (bytes >= huge_page) madvise(block, round_down(bytes, huge_page), MADV_HUGEPAGE);

  slivers = as_bytes(block);
  scales = {slivers + count * sliver_bytes, group_bytes, line_bytes};
  const Byte* rest = scales.data + count * group_bytes;
  if (total_bytes > 0) totals = rest;
  zeros = {rest + count * total_bytes, zero_bytes, one_zero ? 0 : line_bytes};
  return true;
}

BadValue Weights::pack(const Unpacked& given, int threads) {
  const Index count = sliver_count();
  std::atomic<Index> first_bad = count;
  std::atomic<bool> exact = true, narrow = true;
  const auto cycles = static_cast<double>(bytes);  // at the least
  parallel_for(count, threads_for(cycles, threads), [&](Index sliver) {
    SliverPacker packer(*this, given, sliver);
    if (packer.pack().name != nullptr)
      for (Index seen = first_bad; sliver < seen && !first_bad.compare_exchange_weak(seen, sliver);) continue;
    if (!packer.exact_offsets()) exact = false;
    if (!packer.seven_bits()) narrow = false;
  });
  exact_offsets = exact;
  seven_bits = narrow;
  return first_bad < count ? SliverPacker(*this, given, first_bad).pack() : BadValue{};
}

void Weights::unpack(Range rows, const ElementView& to) const {
  alignas(line_bytes) Byte lines[run_length * line_bytes];
  for_each_sliver(*this, rows, [&](Index item, Range some, Index row) {
    for (const Range run : split(depth, run_length)) {
      decode(*this, piece_at(*this, item, some.begin, run), lines);
      store(Values{lines, line_bytes}.from(0, some.begin % sliver_outputs), run.size(), some.size(),
            to.from(row - rows.begin, run.begin).transposed());
    }
  });
}

void Weights::unpack_integers(const Unpacked& to) const {
  const std::int32_t offset = offset_into(type, stored_type(type));
  alignas(line_bytes) Line<float> ones, floats[chunk_depth];
  alignas(line_bytes) Line<std::int32_t> offsets, integers[chunk_depth];
  ones.fill(1);
  offsets.fill(offset);
  for_each_sliver(*this, {0, items * outputs}, [&](Index item, Range some, Index row) {
    const auto write = [&](const void* lines, Index count, const ElementView& matrix, Index column) {
      store({as_bytes(lines), line_bytes}, count, some.size(), matrix.from(row, column).transposed());
    };
    const Index sliver = sliver_of(item, some.begin);
    for (Index group = 0; group < groups(); ++group) {
      write(scales.data + sliver * scales.sliver + group * scales.group, 1, to.scales, group);
      std::memcpy(integers, zeros.data + sliver * zeros.sliver + group * zeros.group, line_bytes);
      for (std::int32_t& zero : integers[0]) zero -= offset;
      write(integers, 1, to.zeros, group);
    }
    for (const Range chunk : split(depth, chunk_depth)) {
      Piece piece = piece_at(*this, item, some.begin, chunk);
      piece.groups = {chunk_depth, {bytes_of(ones), 0, 0}, {bytes_of(offsets), 0, 0}, nullptr};
      decode(*this, piece, bytes_of(floats));
      for (Index p = 0; p < chunk.size(); ++p)
        std::ranges::transform(floats[p], integers[p].begin(), [](float q) { return static_cast<std::int32_t>(q); });
      write(integers, chunk.size(), to.w, chunk.begin);
    }
  });
}

}  // namespace tilemul::internal
