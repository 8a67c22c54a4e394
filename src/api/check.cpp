#include "api/check.hpp"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <numeric>

namespace tilemul::internal::api {
namespace {

constinit thread_local char last_error[256] = "";

/// One direction in which a matrix extends.
struct Axis {
  Index size, stride;
};

/// Sizes and offsets below this can be added and scaled to bytes without overflow.
constexpr Index limit = Index{1} << 56;

bool within_limit(Axis axis) {
  Index reach = 0;
  return axis.size < limit && !__builtin_mul_overflow(std::max<Index>(axis.size, 1), axis.stride, &reach) &&
         reach > -limit && reach < limit;
}

/// Whether two steps along two axes reach the same element.
bool collide(Axis one, Axis other) {
  if (one.size < 2 || other.size < 2) return false;
  const Index common = std::gcd(one.stride, other.stride);
  return other.stride / common < one.size && one.stride / common < other.size;
}

/// Exact for one matrix. The matrices of a batch must also nest: each axis steps over all that the shorter ones reach.
bool distinct_elements(Axis rows, Axis columns, Axis batch) {
  Axis axes[] = {rows, columns, batch};
  for (Axis& axis : axes) {
    if (axis.size > 1 && axis.stride == 0) return false;
    axis.stride = std::abs(axis.stride);
  }
  if (rows.size < 2 || columns.size < 2 || batch.size < 2)
    return !collide(axes[0], axes[1]) && !collide(axes[0], axes[2]) && !collide(axes[1], axes[2]);
  std::ranges::sort(axes, {}, &Axis::stride);
  return !collide(axes[0], axes[1]) &&
         axes[2].stride > (axes[0].size - 1) * axes[0].stride + (axes[1].size - 1) * axes[1].stride;
}

}  // namespace

tilemul_status fail(tilemul_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  static_cast<void>(std::vsnprintf(last_error, sizeof(last_error), format, arguments));
  va_end(arguments);
  return status;
}

Checker::Checker(const char* routine, Index count) : routine_(routine), count_(count) {
  require(count >= 0, "count is %" PRId64 ", but must not be negative", count);
}

bool Checker::require(bool condition, const char* format, ...) {
  if (condition || !ok_) return ok_;
  char message[200];
  va_list arguments;
  va_start(arguments, format);
  static_cast<void>(std::vsnprintf(message, sizeof(message), format, arguments));
  va_end(arguments);
  fail(TILEMUL_INVALID_ARGUMENT, "%s: %s", routine_, message);
  return ok_ = false;
}

Operand Checker::operand(const char* name, const tilemul_matrix* matrix) {
  const Index rows = matrix->rows, row_stride = matrix->row_stride;
  const Index columns = matrix->columns, column_stride = matrix->column_stride;
  const Index batch_stride = matrix->batch_stride;
  const int structure = matrix->structure, triangle = matrix->triangle;
  require(rows >= 0 && columns >= 0, "%s is %" PRId64 " x %" PRId64 ", but a size cannot be negative", name, rows,
          columns);
  require(within_limit({rows, row_stride}) && within_limit({columns, column_stride}) &&
              within_limit({count_, batch_stride}),
          "the sizes and strides of %s reach beyond any memory", name);
  if (structure != TILEMUL_GENERAL) {
    require(structure > 0 && structure <= TILEMUL_UNIT_TRIANGULAR, "the structure of %s is %d, which is unknown", name,
            structure);
    require(triangle == TILEMUL_LOWER || triangle == TILEMUL_UPPER, "the triangle of %s is %d, which is unknown", name,
            triangle);
    require(rows == columns, "%s is %" PRId64 " x %" PRId64 ", but its structure needs a square", name, rows, columns);
  }
  if (!ok_) return {};
  const Index element = traits(type_).bits / 8;
  const View view{as_bytes(matrix->data), row_stride * element, column_stride * element,
                  matrix->conjugate != 0 && is_complex(type_)};
  return {view.with(static_cast<Structure>(structure), triangle == TILEMUL_LOWER), rows, columns,
          batch_stride * element};
}

Operand Checker::output(const char* name, const tilemul_matrix* matrix) {
  if (!sized(name, matrix, first_matrix_size) ||
      !require(is_known(matrix->type), "the type of %s is %d, which is unknown", name, matrix->type) ||
      !require(!is_narrow(type_from(matrix->type)), "the type of %s is %s, which only gemm and gemm_batch take", name,
               name_of(matrix->type)))
    return {};
  return of_type(type_from(matrix->type), name, matrix, true);
}

Operand Checker::of_type(Type type, const char* name, const tilemul_matrix* matrix, bool written) {
  if (!sized(name, matrix, first_matrix_size) ||
      !require(matrix->type == static_cast<int>(type) + TILEMUL_FLOAT32, "the type of %s is %s, but must be %s", name,
               name_of(matrix->type), traits(type).name))
    return {};
  type_ = type;
  if (!written) return operand(name, matrix);
  const Operand checked = operand(name, matrix);
  require(!checked.view.conjugate, "%s is conjugated, but only an input can be", name);
  require(checked.empty() || count_ == 0 ||
              distinct_elements({matrix->rows, matrix->row_stride}, {matrix->columns, matrix->column_stride},
                                {count_, matrix->batch_stride}),
          "%s is written, but its strides (%" PRId64 ", %" PRId64 ", batch %" PRId64 ") make its elements overlap",
          name, matrix->row_stride, matrix->column_stride, matrix->batch_stride);
  return checked;
}

Operand Checker::input(const char* name, const tilemul_matrix* matrix) {
  if (!sized(name, matrix, first_matrix_size)) return {};
  if (matrix->type != static_cast<int>(type_) + TILEMUL_FLOAT32)
    require(false, "the type of %s is %s, but the output's is %s", name, name_of(matrix->type), traits(type_).name);
  return operand(name, matrix);
}

Scalar Checker::scalar(const char* name, const void* value) {
  return require(value != nullptr, "%s is null", name) && value != nullptr ? read_scalar(type_, value) : Scalar{};
}

int Checker::threads(const tilemul_options* options) {
  if (options == nullptr || !sized("options", options, first_options_size)) return 0;
  require(options->threads >= 0, "threads is %d, but must not be negative", options->threads);
  return options->threads;
}

device::Route Checker::route(const tilemul_options* options, bool verifiable) {
  device::Route route = device::default_route();
  if (options != nullptr && ok_ && options->size >= offsetof(tilemul_options, verify) + sizeof(options->verify)) {
    if (const char* named = options->device; named != nullptr && *named != '\0')
      route.devices = std::strcmp(named, "cpu") != 0 ? named : nullptr;
    if (options->verify != 0) route.verify = options->verify > 0;
    require(verifiable || options->verify <= 0,
            "only a plain gemm on general host matrices of a BLAS type can be verified");
  }
  route.verify = route.verify && verifiable;
  return route;
}

void Checker::data(const char* name, const void* pointer, bool touched) {
  require(pointer != nullptr || !touched || count_ == 0, "the data of %s is null", name);
}

Gemm check_gemm(Checker& check, const void* alpha, const tilemul_matrix* a, const tilemul_matrix* b, const void* beta,
                const tilemul_matrix* c, const tilemul_options* options, bool transposes_b) {
  const Operand out = check.output("C", c);
  const Operand left = check.input("A", a);
  Operand right = check.input("B", b);
  const bool hermitian = out.view.structure == Structure::hermitian;
  if (transposes_b) {
    check.require(left.rows == right.rows && left.columns == right.columns,
                  "A is %" PRId64 " x %" PRId64 ", but B is %" PRId64 " x %" PRId64, left.rows, left.columns,
                  right.rows, right.columns);
    right = {right.view.transposed().conjugated(hermitian), right.columns, right.rows, right.batch_stride};
  }
  check.require(left.columns == right.rows, "A has %" PRId64 " columns, but B has %" PRId64 " rows", left.columns,
                right.rows);
  check.require(out.rows == left.rows && out.columns == right.columns,
                "C is %" PRId64 " x %" PRId64 ", but the product is %" PRId64 " x %" PRId64, out.rows, out.columns,
                left.rows, right.columns);
  check.require(left.view.structure < Structure::triangular && right.view.structure < Structure::triangular,
                "%s is triangular, which only trmm and trsm take",
                left.view.structure < Structure::triangular ? "B" : "A");
  check.require(out.view.structure != Structure::unit_triangular, "C is unit triangular, but its diagonal is written");
  const Problem problem{check.type(),
                        out.rows,
                        out.columns,
                        left.columns,
                        check.scalar("alpha", alpha),
                        check.scalar("beta", beta),
                        left.view,
                        right.view,
                        out.view,
                        check.threads(options)};
  check.require(!hermitian || problem.beta.im == 0, "beta is not real, but C is Hermitian");
  const device::Route route = check.route(options, !problem.structured());
  if (!route.diverts() || problem.structured()) [[likely]]
    return {problem, left, right, out, {}, false};
  const bool tf32 = check.ok() && upgraded(options).arithmetic == TILEMUL_TF32 && problem.type == Type::float32;
  return {problem, left, right, out, route, tf32 && !route.verify};
}

}  // namespace tilemul::internal::api

const char* tilemul_last_error() { return tilemul::internal::api::last_error; }
