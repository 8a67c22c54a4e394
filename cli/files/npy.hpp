// The header of NumPy's .npy format, versions 1 to 3. Nothing here opens or maps a file.
#pragma once

#include <string>
#include <string_view>

#include "files/layout.hpp"

namespace tilemul::files {

struct NpyHeader {
  Layout layout;
  Index data_offset = 0;
};

/// No header that parse_npy_header accepts reaches beyond this many bytes.
inline constexpr Index npy_header_limit = Index{1} << 20;

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// `start` holds the first npy_header_limit bytes of the file, or all of a shorter one. Throws a FormatError unless the
/// header describes exactly the rest of the file.
NpyHeader parse_npy_header(std::string_view start, Index file_size);

/// The header that numpy.save would write.
std::string format_npy_header(const Layout& layout);

}  // namespace tilemul::files
