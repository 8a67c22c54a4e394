// Strided views of matrices that the caller owns, and a plain matrix that owns its elements.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "tilemul/types.hpp"

namespace tilemul {

using Index = std::int64_t;

enum class Triangle { lower = TILEMUL_LOWER, upper = TILEMUL_UPPER };

/// Element (i, j) is data[i * row_stride + j * column_stride]. Each method returns a new view; nothing is copied.
template <Element T>
class View {
 public:
  using Value = std::remove_const_t<T>;

  View(T* data, Index rows, Index columns, Index row_stride, Index column_stride)
      : raw_(tilemul_strided(type_of<Value>, data, rows, columns, row_stride, column_stride)) {}

  explicit View(const tilemul_matrix& raw) : raw_(raw) {}

  template <std::same_as<Value> U>
  requires std::is_const_v<T> View(const View<U>& other) : raw_(other.raw()) {}

  T* data() const { return static_cast<T*>(raw_.data); }
  Index rows() const { return raw_.rows; }
  Index columns() const { return raw_.columns; }
  const tilemul_matrix& raw() const { return raw_; }

  /// The stored element, whatever the structure or conjugation.
  T& operator()(Index i, Index j) const {
    static_assert(!detail::Nibbles<T>, "a 4-bit element has no address");
    return data()[i * raw_.row_stride + j * raw_.column_stride];
  }

  /// The general matrix of `rows` by `columns` stored elements from (i, j).
  View block(Index i, Index j, Index rows, Index columns) const {
    if (i < 0 || j < 0 || rows < 0 || columns < 0 || rows > raw_.rows - i || columns > raw_.columns - j)
      throw std::out_of_range("tilemul: the block reaches outside its matrix");
    View view = with(TILEMUL_GENERAL, Triangle::lower);
    if (rows > 0 && columns > 0) view.raw_.data = const_cast<Value*>(&(*this)(i, j));
    view.raw_.rows = rows;
    view.raw_.columns = columns;
    return view;
  }

  View transposed() const {
    View view = *this;
    std::swap(view.raw_.rows, view.raw_.columns);
    std::swap(view.raw_.row_stride, view.raw_.column_stride);
    view.raw_.triangle = raw_.triangle == TILEMUL_LOWER ? TILEMUL_UPPER : TILEMUL_LOWER;
    return view;
  }
  View conjugated() const {
    View view = *this;
    view.raw_.conjugate = raw_.conjugate == 0 ? 1 : 0;
    return view;
  }
  View adjoint() const { return transposed().conjugated(); }

  View symmetric(Triangle stored) const { return with(TILEMUL_SYMMETRIC, stored); }
  View hermitian(Triangle stored) const { return with(TILEMUL_HERMITIAN, stored); }
  View triangular(Triangle stored) const { return with(TILEMUL_TRIANGULAR, stored); }
  View unit_triangular(Triangle stored) const { return with(TILEMUL_UNIT_TRIANGULAR, stored); }

  /// The first of a batch of matrices that lie `stride` elements apart. Without this, a batch repeats one matrix.
  View batched(Index stride) const {
    View view = *this;
    view.raw_.batch_stride = stride;
    return view;
  }

  /// The same integers, with `zero_point` subtracted from each as it is read.
  View with_zero_point(Index zero_point) const {
    View view = *this;
    view.raw_.zero_point = zero_point;
    return view;
  }

 private:
  View with(tilemul_structure structure, Triangle stored) const {
    View view = *this;
    view.raw_.structure = structure;
    view.raw_.triangle = static_cast<std::int32_t>(stored);
    return view;
  }

  tilemul_matrix raw_;
};

template <Element T>
View<T> row_major(T* data, Index rows, Index columns) {
  return {data, rows, columns, columns, 1};
}
template <Element T>
View<T> column_major(T* data, Index rows, Index columns) {
  return {data, rows, columns, 1, rows};
}
/// A vector, as a matrix of one column.
template <Element T>
View<T> column(T* data, Index size, Index stride = 1) {
  return {data, size, 1, stride, 0};
}

/// A row-major matrix of zeros.
template <Element T>
class Matrix {
  static_assert(!detail::Nibbles<T>, "a 4-bit element has no address");

 public:
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), elements_(checked_size(rows, columns)) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  T* data() { return elements_.data(); }
  const T* data() const { return elements_.data(); }
  View<T> view() { return row_major(data(), rows_, columns_); }
  View<const T> view() const { return row_major(data(), rows_, columns_); }
  T& operator()(Index i, Index j) { return data()[i * columns_ + j]; }
  const T& operator()(Index i, Index j) const { return data()[i * columns_ + j]; }

 private:
  static std::size_t checked_size(Index rows, Index columns) {
    if (rows < 0 || columns < 0 || (rows > 0 && columns > INT64_MAX / rows))
      throw std::length_error("tilemul: a matrix's size is negative or too large");
    return static_cast<std::size_t>(rows * columns);
  }

  Index rows_, columns_;
  std::vector<T> elements_;
};

}  // namespace tilemul
