// Fixed sets of seeded calls, one for each family of routines. Their results are the same on every machine.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tilemul::selftest {

using Bytes = std::vector<std::byte>;

template <class T>
Bytes bytes_of(const std::vector<T>& elements) {
  const auto bytes = std::as_bytes(std::span(elements));
  return {bytes.begin(), bytes.end()};
}

struct Product {
  std::string name;
  std::function<Bytes(int threads)> compute;  ///< the output, from the library
  std::function<Bytes()> reference;           ///< the output, from scalar code
};

// Their known digests need TILEMUL_BATCH_INVARIANT unset.
std::vector<Product> products();   ///< of the four BLAS types, in gemm's order
std::vector<Product> gemv_dots();  ///< the BLAS gemv's second order
std::vector<Product> layers();     ///< and narrow products
std::vector<Product> operators();  ///< attention, functions, sums, softmax and norms
std::vector<Product> level1();
std::vector<Product> level2();
std::vector<Product> lu();
std::vector<Product> cholesky();
std::vector<Product> householder();
std::vector<Product> spectra();

/// FNV-1a over the outputs, in order.
class Digest {
 public:
  void add(const Bytes& output) {
    for (const std::byte byte : output) value_ = (value_ ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

struct Family {
  const char* name;
  std::vector<Product> (*members)();
  std::uint64_t known_digest;  ///< of the reference's outputs
};

inline constexpr auto families = std::to_array<Family>({
    {"products", products, 0x8bd7113d2ec66d18},
    {"gemv dots", gemv_dots, 0xe5880ebfe58e65d4},
    {"layers", layers, 0x6dd3bddd0f30b0e4},
    {"operators", operators, 0x0ebfcedae673e8ca},
    {"level 1", level1, 0xd42ab7ba5cd043a2},
    {"level 2", level2, 0x52c9ed8303833e50},
    {"LU", lu, 0x4147a65a512402e7},
    {"Cholesky", cholesky, 0xb30fa84a63e6b888},
    {"QR", householder, 0xea75cd43d3c80413},
    {"spectra", spectra, 0xe72283a72415f3c3},
});

}  // namespace tilemul::selftest
