#pragma once

#include <filesystem>
#include <string>

namespace tilemul::cli {

/// The libtilemul.so that this command runs on: the one beside it, in a build tree, a prefix or a wheel.
std::filesystem::path library_path();

/// For this process and those that it starts. They must come before its first product.
void use_verification();
void use_devices(const std::string& devices);

}  // namespace tilemul::cli
