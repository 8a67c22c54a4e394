// Small products that the runtime gives a device at first use: to check its bits, and to measure its speed.
#pragma once

#include "device/product.hpp"
#include "device/registry.hpp"

namespace tilemul::internal::device {

/// Whether a device has the product's type and, for the four BLAS types, gives the CPU's bits in it.
bool admit(Device& device, const Product& product, Error& error);

/// Says which types there are instead.
bool has_type(const Device& device, Type type, Error& error);

struct Rates {
  double flops = 0;
  double bandwidth = 0;  // bytes a second, to or from the host
  double latency = 0;    // seconds for the smallest product
};

/// For products of the same types, measured once. A device of null is the CPU.
bool measure(Device* device, const Product& product, Rates& rates, Error& error);

}  // namespace tilemul::internal::device
