#pragma once

#include <filesystem>
#include <string>

namespace tilemul::cli {

/// The libtilemul.so that this command runs on: the one beside it, in a build tree, a prefix or a wheel.
std::filesystem::path library_path();

/// Our LAPACK, which lies beside it.
inline std::filesystem::path lapack_path() { return library_path().replace_filename("libtilemul_lapack.so"); }

/// A program that is installed with it, for the command alone.
inline std::filesystem::path helper_path(const char* name) { return library_path().parent_path() / "tilemul" / name; }

inline constexpr const char* built_without_mpi =
    "--mpi: this tilemul was built without MPI (Debian: install libopenmpi-dev, and build again)";

/// For this process and those that it starts. They must come before its first product.
void use_verification();
void use_fast_mode();
void use_devices(const std::string& devices);

bool uses_fast_mode();
bool may_use_devices();

}  // namespace tilemul::cli
