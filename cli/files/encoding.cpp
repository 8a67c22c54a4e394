#include "files/encoding.hpp"

#include <iconv.h>

#include <array>
#include <cstdint>
#include <utility>

#include "files/error.hpp"

namespace tilemul::files {
namespace {

using namespace std::string_view_literals;
using Signature = std::pair<std::string_view, const char*>;

constexpr std::array<Signature, 4> byte_order_marks = {{{"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                        {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                        {"\xff\xfe", "UTF-16LE"},
                                                        {"\xfe\xff", "UTF-16BE"}}};

// The last two would pass for comments above a table, though their lines are not a matrix's rows.
constexpr std::array<Signature, 7> other_formats = {{{"PK\3\4", "a zip archive, such as .npz or .xlsx"},
                                                     {"\x1f\x8b", "compressed with gzip"},
                                                     {"\x89HDF", "an HDF5 file"},
                                                     {"\xd0\xcf\x11\xe0", "an Excel workbook"},
                                                     {"MATLAB 5.0 MAT", "a MATLAB file"},
                                                     {"%%MatrixMarket", "a Matrix Market file"},
                                                     {"# Created by Octave", "an Octave workspace (use save -ascii)"}}};

std::string to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw FormatError("the text is in {}, which this system cannot convert; save it as UTF-8", encoding);
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) throw FormatError("byte {}: the {} text is truncated or damaged", bytes.size() - in_left, encoding);
  text.resize(text.size() - out_left);
  return text;
}

const char* wide_encoding(std::string_view bytes) {
  for (const auto& [mark, encoding] : byte_order_marks)
    if (bytes.starts_with(mark)) return encoding;
  const auto wide = [&](std::size_t zero) {
    const auto ascii = [&](std::size_t at) { return bytes[at + zero] == 0 && bytes[at + 1 - zero] != 0; };
    return bytes.size() >= 4 && ascii(0) && ascii(2);
  };
  return wide(1) ? "UTF-16LE" : wide(0) ? "UTF-16BE" : nullptr;
}

}  // namespace

std::string_view decode_text(std::string_view bytes, std::string& storage) {
  std::string_view text = bytes;
  if (const char* encoding = wide_encoding(bytes)) text = storage = to_utf8(bytes, encoding);
  while (text.starts_with("\ufeff")) text.remove_prefix("\ufeff"sv.size());
  if (text.ends_with('\x1a')) text.remove_suffix(1);  // DOS's end of file

  for (const auto& [signature, format] : other_formats)
    if (text.starts_with(signature)) throw FormatError("this is {}; save the matrix as .npy or delimited text", format);
  if (const std::size_t zero = text.find('\0'); zero != text.npos)
    throw FormatError("byte {} is zero: this is neither a .npy file nor text", zero);
  return text;
}

}  // namespace tilemul::files
