#include "device/route.hpp"

#include <cinttypes>

#include "cpu/gemm/gemm.hpp"
#include "device/share.hpp"
#include "device/verify.hpp"
#include "runtime/workspace.hpp"

namespace tilemul::internal::device {
namespace {

constexpr Index most_saved_bytes = Index{64} << 20;

/// A repair needs C as it was, so with a nonzero beta the product goes in boxes, each saved first.
bool multiply_verified(const Product& product, const Places& places, bool everyone, Findings& found, Error& error) {
  const bool saves = !product.beta.is(0);
  const Index element = product.c.element();
  const Index row = product.n * element;
  const Index rows = saves ? even_piece(product.m, most_saved_bytes / row) : product.m;
  const Index items = saves ? std::clamp<Index>(most_saved_bytes / (rows * row), 1, product.count) : product.count;
  const Index saved_bytes = saves ? round_up(items * rows * row, cache_line) : 0;
  const Workspace workspace(saved_bytes + verify_bytes(product.problem({{}, {0, rows}, {0, product.n}})));
  Byte* const memory = workspace.data();
  if (memory == nullptr) return error.set(TILEMUL_OUT_OF_MEMORY, "no memory to verify the product");
  const bool by_rows = std::abs(product.c.view.column_stride) <= std::abs(product.c.view.row_stride);
  const auto saved = [&](Index item) -> View {
    return {memory + (saves ? item * rows * row : 0), by_rows ? row : element, by_rows ? element : rows * element};
  };

  bool committed = false;
  for (const Range group : split(product.count, items))
    for (const Range band : split(product.m, rows)) {
      const Box box{group, band, {0, product.n}};
      for (Index item = 0; saves && item < group.size(); ++item)
        copy_block(element, product.c.from(box, item), saved(item), band.size(), product.n, product.threads);
      if (!share(product, box, places, everyone, committed, error)) return false;
      for (Index item = 0; item < group.size(); ++item) {
        const Findings own = verify(product.problem(box, item), saved(item), memory + saved_bytes, cpu::gemm);
        found = {found.repaired_elements + own.repaired_elements, found.failed_tiles + own.failed_tiles};
      }
    }
  verify_counts.products += product.count;
  return found.failed_tiles == 0 ||
         error.set(TILEMUL_HARDWARE_FAULT, "%" PRId64 " tiles of C came out differently each time, and now hold NaN",
                   found.failed_tiles);
}

bool multiply(const Product& product, const Route& route, Findings& found, Error& error) {
  Places places;
  bool named = false;
  bool committed = false;
  if (!choose(product, route.devices, places, named, error)) return false;
  if (product.whole().empty()) return true;
  if (route.verify && product.k > 0 && product.is_plain() && product.is_portable() && !product.uses_buffers())
    return multiply_verified(product, places, named, found, error);
  return share(product, product.whole(), places, named, committed, error);
}

}  // namespace

bool multiply(const Product& product, const Route& route, Error& error) {
  Findings found;
  return multiply(product, route, found, error);
}

bool is_open(const Product& product, const Route& route, Error& error) {
  Places places;
  bool named = false;
  return choose(product, route.devices, places, named, error);
}

bool split_of(const Product& product, const Route& route, Split& split, Error& error) {
  Places places;
  bool named = false;
  return choose(product, route.devices, places, named, error) &&
         (product.whole().empty() || predict(product, places, named, split, error));
}

void warn_of_fallback(const Error& error) {
  static constinit std::atomic<bool> warned = false;
  if (!warned.exchange(true)) warn("%s; multiplying on the CPU", error.message);
}

bool divert(const Problem& problem, const Batch& batch) {
  // A triangle has no checksums, so a device's would go unchecked.
  if (!problem.c.general() && (default_route().verify || !problem.multiplies())) return false;
  const Product product = product_of(problem, batch);
  for (Route route = default_route(); route.verify || (route.diverts() && !skips_devices(product, route.devices));) {
    Findings found;
    Error error;
    multiply(product, route, found, error);
    if (found.repaired_elements > 0) warn("repaired %" PRId64 " wrong elements of a product", found.repaired_elements);
    if (error.status == TILEMUL_HARDWARE_FAULT) warn("%s", error.message);
    if (error.ok() || error.status == TILEMUL_HARDWARE_FAULT) return true;
    warn_of_fallback(error);
    route = {nullptr, route.verify && route.devices != nullptr};
  }
  return false;
}

}  // namespace tilemul::internal::device
