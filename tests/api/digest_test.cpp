// The set of `tilemul selftest`. Every architecture and instruction set runs this test, against one number.
#include <gtest/gtest.h>

#include "products.hpp"

namespace tilemul::selftest {
namespace {

TEST(Digest, IsTheSameOnEveryMachine) {
  Digest digest;
  for (const Product& product : products()) digest.add(product.compute(3));
  EXPECT_EQ(digest.value(), known_digest);
}

}  // namespace
}  // namespace tilemul::selftest
