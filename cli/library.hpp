#pragma once

#include <filesystem>

namespace tilemul::cli {

/// The libtilemul.so that this command runs on: the one beside it, in a build tree, a prefix or a wheel.
std::filesystem::path library_path();

}  // namespace tilemul::cli
