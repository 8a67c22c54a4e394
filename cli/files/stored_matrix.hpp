// Blocks of a matrix that lies in memory as it does in its file.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "files/layout.hpp"

namespace tilemul::files {

struct Span {
  Index first, size;
};

class StoredMatrix {
 public:
  /// `layout` has two dimensions. `data` may have any alignment.
  StoredMatrix(const char* data, Layout layout) : data_(data), layout_(std::move(layout)) {}

  tilemul_type type() const { return layout_.type; }
  Index rows() const { return layout_.shape[0]; }
  Index columns() const { return layout_.shape[1]; }

  /// A view of the stored bytes if they can be read as T, and otherwise of a converted copy in `buffer`.
  template <Element T>
  View<const T> block(Span rows, Span columns, std::vector<T>& buffer) const {
    if (layout_.column_major) return lines(columns, rows, this->rows(), buffer).transposed();
    return lines(rows, columns, this->columns(), buffer);
  }

 private:
  /// The part `along` of each line in `across`, where a line is `length` consecutive elements.
  template <class T>
  View<const T> lines(Span across, Span along, Index length, std::vector<T>& buffer) const {
    const Index size = element_size(type());
    const char* first = data_ + (across.first * length + along.first) * size;
    if (type() == type_of<T> && !layout_.byte_swapped && reinterpret_cast<std::uintptr_t>(first) % alignof(T) == 0)
      return {reinterpret_cast<const T*>(first), across.size, along.size, length, 1};

    buffer.resize(static_cast<std::size_t>(across.size * along.size));
    const View<T> copy = row_major(buffer.data(), across.size, along.size);
    with_type(type(), [&]<class Stored>(Stored) {
      if constexpr (std::is_integral_v<T> ? std::same_as<T, Stored> : std::is_constructible_v<T, Stored>)
        for (Index i = 0; i < across.size; ++i)
          for (Index j = 0; j < along.size; ++j) copy(i, j) = T(load<Stored>(first + (i * length + j) * size));
      else
        throw std::logic_error("a matrix is read as a type that cannot hold it");
    });
    return copy;
  }

  template <class T>
  T load(const char* address) const {
    if constexpr (std::is_convertible_v<T, double>) {
      std::array<char, sizeof(T)> bytes{};
      std::memcpy(bytes.data(), address, sizeof(T));
      if (layout_.byte_swapped) std::reverse(bytes.begin(), bytes.end());
      return std::bit_cast<T>(bytes);
    } else {
      using Real = typename T::value_type;
      return {load<Real>(address), load<Real>(address + sizeof(Real))};
    }
  }

  const char* data_;
  Layout layout_;
};

}  // namespace tilemul::files
