// The C API's handle of packed weights.
#pragma once

#include "ops/weights.hpp"

struct tilemul_weights : tilemul::internal::Weights {};
