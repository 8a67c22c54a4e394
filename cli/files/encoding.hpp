// From a file's bytes to its text.
#pragma once

#include <string>
#include <string_view>

namespace tilemul::files {

/// The text without a byte-order mark, in an encoding that includes ASCII. It lies in `bytes`, or in `storage` if it
/// had to be converted from UTF-16 or UTF-32. Throws a FormatError for a file that is no delimited text.
std::string_view decode_text(std::string_view bytes, std::string& storage);

}  // namespace tilemul::files
