#include "files/matrix_reader.hpp"

#include "files/error.hpp"
#include "files/npy.hpp"

namespace tilemul::files {
namespace {

tilemul_type product_type(const MatrixReader& a, const MatrixReader& b, IntegerOptions integers) {
  if (!is_integer(a.layout().type) || !is_integer(b.layout().type)) {
    if (integers.zero_points != std::array<Index, 2>{} || integers.is_wide)
      throw std::runtime_error(
          fmt::format("{} needs integers in both A and B", integers.is_wide ? "--int64" : "--zero-point"));
    return common_type(a.layout().type, b.layout().type);
  }
  for (const MatrixReader* input : {&a, &b})
    if (const Index size = element_size(input->layout().type); size > 2)
      throw std::runtime_error(fmt::format(
          "{} is int{}, but a product of integers takes int8, uint8 or int16; convert it with astype before saving it",
          input->name(), 8 * size));
  return integers.is_wide ? int64_type : TILEMUL_INT32;
}

}  // namespace

MatrixReader::MatrixReader(const std::string& path, const TextOptions& options)
    : file_(path), is_npy_(path.ends_with(".npy") || file_.bytes().view.starts_with(npy_magic)) {
  const std::string_view bytes = file_.bytes().view;
  try {
    if (bytes.empty()) throw FormatError("the file is empty");
    if (is_npy_) {
      const NpyHeader header = parse_npy_header(bytes, static_cast<Index>(bytes.size()));
      text_.layout = header.layout;
      data_ = bytes.data() + header.data_offset;
    } else {
      TextOptions known = options;
      known.must_be_market = path.ends_with(".mtx");
      text_ = read_text(file_.bytes(), known);
      data_ = reinterpret_cast<const char*>(text_.values.data());
    }
    if (layout().shape.empty() || layout().shape.size() > 2)
      throw FormatError("the array has the shape {}, but it must be a matrix or a vector", to_string(layout().shape));
  } catch (const FormatError& error) {
    file_.require_unchanged();  // which would be the real cause
    throw FormatError("{}: {}", name(), error.what());
  }
  file_.require_unchanged();
}

StoredMatrix MatrixReader::matrix(int new_axis) const {
  Layout matrix = layout();
  if (is_vector()) {
    matrix.shape.push_back(1);
    if (new_axis == 0) std::swap(matrix.shape[0], matrix.shape[1]);
  }
  return {data_, matrix};
}

Layout product_layout(const MatrixReader& a, const MatrixReader& b, IntegerOptions integers) {
  const Shape& left = a.layout().shape;
  const Shape& right = b.layout().shape;
  if (left.back() != right.front())
    throw std::runtime_error(fmt::format("cannot multiply {} of shape {} by {} of shape {}: {} columns against {} rows",
                                         a.name(), to_string(left), b.name(), to_string(right), left.back(),
                                         right.front()));
  Shape shape(left.begin(), left.end() - 1);
  shape.insert(shape.end(), right.begin() + 1, right.end());
  return {product_type(a, b, integers), shape};
}

}  // namespace tilemul::files
