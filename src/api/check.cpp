#include "api/check.hpp"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace tilemul::internal::api {
namespace {

constinit thread_local char last_error[256] = "";

/// Whether two steps along two axes reach the same element.
bool collide(Axis one, Axis other) {
  const Index common = std::gcd(one.stride, other.stride);
  return other.stride / common < one.size && one.stride / common < other.size;
}

cpu::Scheme scheme_of(const Problem& problem, const tilemul_options* options) {
  if (problem.k < cpu::Scheme::least_side) return {};
  const Index arithmetic = or_defaults(options).arithmetic;
  const bool fast = arithmetic == TILEMUL_FAST || (settings().fast && arithmetic == TILEMUL_NATIVE);
  return fast ? cpu::Scheme::of(problem) : cpu::Scheme{};
}

}  // namespace

bool within_limit(Axis axis) {
  constexpr Index limit = Index{1} << 56;
  Index reach = 0;
  return axis.size < limit && !__builtin_mul_overflow(std::max<Index>(axis.size, 1), axis.stride, &reach) &&
         reach > -limit && reach < limit;
}

bool distinct_elements(std::span<Axis> axes) {
  std::size_t count = 0;
  for (const Axis axis : axes) {
    if (axis.size == 0) return true;
    if (axis.size > 1) axes[count++] = {axis.size, std::abs(axis.stride)};
  }
  axes = axes.first(count);
  std::ranges::sort(axes, {}, &Axis::stride);
  Index reach = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 1 ? collide(axes[0], axes[1]) : axes[i].stride <= reach) return false;
    reach += (axes[i].size - 1) * axes[i].stride;
  }
  return true;
}

tilemul_status fail(tilemul_status status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  static_cast<void>(std::vsnprintf(last_error, sizeof(last_error), format, arguments));
  va_end(arguments);
  return status;
}

Checker::Checker(const char* routine, Index count) : routine_(routine), count_(count) { not_negative("count", count); }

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

bool Checker::shape(const char* name, const tilemul_matrix& matrix) {
  const Index rows = matrix.rows, columns = matrix.columns;
  const int structure = matrix.structure, triangle = matrix.triangle;
  require(rows >= 0 && columns >= 0, "%s is %" PRId64 " x %" PRId64 ", but a size cannot be negative", name, rows,
          columns);
  require(within_limit({rows, matrix.row_stride}) && within_limit({columns, matrix.column_stride}) &&
              within_limit({count_, matrix.batch_stride}),
          "the sizes and strides of %s reach beyond any memory", name);
  if (structure != TILEMUL_GENERAL) {
    require(structure > 0 && structure <= TILEMUL_UNIT_TRIANGULAR, "the structure of %s is %d, which is unknown", name,
            structure);
    require(triangle == TILEMUL_LOWER || triangle == TILEMUL_UPPER, "the triangle of %s is %d, which is unknown", name,
            triangle);
    require(rows == columns, "%s is %" PRId64 " x %" PRId64 ", but its structure needs a square", name, rows, columns);
  }
  return ok_;
}

void Checker::writable(const char* name, const tilemul_matrix& matrix) {
  Axis axes[] = {
      {matrix.rows, matrix.row_stride}, {matrix.columns, matrix.column_stride}, {count_, matrix.batch_stride}};
  require(!ok_ || distinct_elements(axes),
          "%s is written, but its strides (%" PRId64 ", %" PRId64 ", batch %" PRId64 ") make its elements overlap",
          name, matrix.row_stride, matrix.column_stride, matrix.batch_stride);
}

Operand Checker::operand(const char* name, const tilemul_matrix* matrix) {
  if (!shape(name, *matrix)) return {};
  const Index element = traits(type_).bits / 8;
  const View view{as_bytes(matrix->data), matrix->row_stride * element, matrix->column_stride * element,
                  matrix->conjugate != 0 && is_complex(type_)};
  const Matrix general{type_, matrix->rows, matrix->columns, view};
  return {general.with(static_cast<Structure>(matrix->structure), matrix->triangle == TILEMUL_LOWER),
          matrix->batch_stride * element};
}

Operand Checker::leading(const char* name, const tilemul_matrix* matrix, bool written) {
  if (!sized(name, matrix) ||
      !require(is_known(matrix->type), "the type of %s is %d, which is unknown", name, matrix->type) ||
      !require(!is_narrow(type_from(matrix->type)), "the type of %s is %s, which only gemm and gemm_batch take", name,
               name_of(matrix->type)))
    return {};
  return of_type(type_from(matrix->type), name, matrix, written);
}

Operand Checker::of_type(Type type, const char* name, const tilemul_matrix* matrix, bool written) {
  if (!sized(name, matrix) || !require(matrix->type == public_type(type), "the type of %s is %s, but must be %s", name,
                                       name_of(matrix->type), traits(type).name))
    return {};
  type_ = type;
  if (!written) return operand(name, matrix);
  const Operand checked = operand(name, matrix);
  require(!checked.view.conjugate, "%s is conjugated, but only an input can be", name);
  writable(name, *matrix);
  return checked;
}

Operand Checker::input(const char* name, const tilemul_matrix* matrix) {
  if (!sized(name, matrix)) return {};
  if (matrix->type != public_type(type_))
    require(false, "the type of %s is %s, but the output's is %s", name, name_of(matrix->type), traits(type_).name);
  return operand(name, matrix);
}

Scalar Checker::scalar(const char* name, const void* value) {
  return present(name, value) ? read_scalar(type_, value) : Scalar{};
}

int Checker::threads(const tilemul_options* options) {
  if (options == nullptr || !sized("options", options)) return 0;
  not_negative("threads", options->threads);
  return options->threads;
}

device::Route Checker::route(const tilemul_options* options, bool verifiable) {
  device::Route route = device::default_route();
  if (options != nullptr && ok_) {
    if (const char* named = options->device; named != nullptr && *named != '\0')
      route.devices = std::strcmp(named, "cpu") != 0 ? named : nullptr;
    if (options->verify != 0) route.verify = options->verify > 0;
    require(verifiable || options->verify <= 0,
            "only a plain gemm on general host matrices of a BLAS type can be verified");
  }
  route.verify = route.verify && verifiable;
  return route;
}

void Checker::product(Size a, Size b, Size c) {
  require(a.columns == b.rows, "A has %" PRId64 " columns, but B has %" PRId64 " rows", a.columns, b.rows);
  require(c.rows == a.rows && c.columns == b.columns,
          "C is %" PRId64 " x %" PRId64 ", but the product is %" PRId64 " x %" PRId64, c.rows, c.columns, a.rows,
          b.columns);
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
    right = {right.transposed().conjugated(hermitian), right.batch_stride};
  }
  check.product({left.rows, left.columns}, {right.rows, right.columns}, {out.rows, out.columns});
  check.require(left.view.structure < Structure::triangular && right.view.structure < Structure::triangular,
                "%s is triangular, which only trmm and trsm take",
                left.view.structure < Structure::triangular ? "B" : "A");
  check.require(out.view.structure != Structure::unit_triangular, "C is unit triangular, but its diagonal is written");
  const Scalar first = check.scalar("alpha", alpha), second = check.scalar("beta", beta);
  const Problem problem = problem_of(first, left, right, second, out, check.threads(options));
  check.require(!hermitian || problem.beta.im == 0, "beta is not real, but C is Hermitian");
  const device::Route route = check.route(options, !problem.structured());
  if (problem.structured()) return {problem, left, right, out, {}, false};
  if (!route.diverts()) [[likely]]
    return {problem, left, right, out, {}, false, scheme_of(problem, options)};
  const bool tf32 = check.ok() && or_defaults(options).arithmetic == TILEMUL_TF32 && problem.type == Type::float32;
  return {problem, left, right, out, route, tf32 && !route.verify};
}

}  // namespace tilemul::internal::api

const char* tilemul_last_error() { return tilemul::internal::api::last_error; }
