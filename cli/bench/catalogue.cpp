#include "bench/catalogue.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace tilemul::cli {
namespace {

// What runs when no class is named.
constexpr const char* tour = R"(
small   dgemm 4
small   sgemm 16
small   dgemm NT 24
medium  sgemm 120
medium  dgemm TN 300
large   sgemm 1200
large   dgemm 1200
skinny  sgemm TN 4096 8 4096
skinny  dgemm TN 32 32 50000
ml      sgemm TN 1024 256 1024
complex zgemm 256
level3  dsyrk LN+ 800 800 128
level3  dtrsm LLN 128 1500 128
gemv    dgemv N 1500
level1  daxpy 40
level1  dnrm2 10000
level2  dsymv L 600
batch   dgemm_batch_strided 4 batch=10000
tiny    dgesv 4 1
factor  dgetrf 400
eigen   dsyevd L 150
)";

constexpr const char* remainder = R"(
small   sgemm 3
small   sgemm TN 6
small   dgemm 9
small   dgemm 16
small   sgemm NT 27
small   dgemm NN+ 40 12 40
small   sgemm TT 48
small   dgemm 60
medium  dgemm 96
medium  sgemm NT 177
medium  dgemm NT+ 240
medium  sgemm TN 384
medium  dgemm 512
large   dgemm NT+ 1600
large   sgemm TN 2048
large   dgemm 2000
skinny  sgemm TN 4096 1 4096
skinny  dgemm TN 3000 2 3000
skinny  sgemm 12 2500 2500
skinny  dgemm 50000 24 24
skinny  sgemm 4 250000 4
skinny  sgemm TN 16 16 500000
skinny  dgemm NT+ 1800 1800 24
ml      sgemm TN 4096 64 1024
ml      sgemm TN 1024 512 4096
ml      sgemm TN 512 512 64
ml      sgemm 784 128 1152
ml      sgemm 49 1024 2048
complex cgemm 8
complex zgemm 16
complex cgemm NC 128
complex zgemm CN+ 400
complex cgemm 900
level3  ssyrk UT 96 96 30000
level3  cherk LN 400 400 200
level3  dsyr2k LN+ 900 900 48
level3  zher2k UN+ 400 400 32
level3  ssymm LU 700 300 700
level3  zhemm RL 200 300 300
level3  dgemmt LNT 600 600 200
level3  dtrmm LUN 600
level3  strmm RLT+ 1200 48 48
level3  strsm LLN 1200
level3  dtrsm RLT+ 1200 96 96
level3  ztrsm LUC 300
gemv    sgemv N 128
gemv    dgemv T+ 128
gemv    sgemv N 3000
gemv    sgemv T 3000
gemv    dgemv T 1500
gemv    zgemv C 700
level1  ddot 12
level1  sdot 1536
level1  ddot 3000000
level1  zdotc 400
level1  daxpy + 700
level1  daxpy 400 inc=5
level1  caxpy 1200
level1  saxpby 3000000
level1  dscal + 90
level1  zdscal 800
level1  dcopy 1500
level1  dswap 250 inc=251
level1  drot 800
level1  zdrot 300
level1  dnrm2 60
level1  scnrm2 4000
level1  sasum 6000
level1  idamax 120
level1  idamax 40000
level1  izamax 600
level2  dger + 24 24
level2  dger 1500 1500
level2  zgerc 200 150
level2  ssyr U 400
level2  dsyr2 U+ 150
level2  zher2 L 120
level2  dsymv U+ 48
level2  dsymv L 200 inc=3
level2  ssymv U 3000
level2  zhemv L 400
level2  sspmv U 700
level2  dsbmv U 6000 12
level2  dgbmv N 8000 3
level2  sgbmv T 4000 32
level2  dtrmv LN+ 24
level2  strmv UT 900
level2  dtrsv LT 80
level2  dtrsv LN 2000
level2  ctrsv UC 300
level2  dtbsv LN 5000 16
batch   sgemm_batch_strided 8 batch=5000
batch   dgemm_batch NT 20 batch=500
batch   sgemm_batch_strided TN 64 batch=96
batch   zgemm_batch 6 batch=2000
tiny    sgesv 10 3
tiny    zgesv 6 1
tiny    dgetrf 12
tiny    dgetrf 40
tiny    sgetrf 56
tiny    cgetrf 20
tiny    dpotrf L 9
tiny    dpotrf U 32
tiny    spotrf L 48
tiny    dgeqrf 20 8
tiny    sgeqrf 40 40
factor  dgetrf + 120
factor  dgetrf 1600
factor  sgetrf 900
factor  cgetrf 500
factor  dgesv 800 16
factor  dpotrf L 300
factor  dpotrf U 1600
factor  spotrf L 1200
factor  zpotrf U 450
factor  dgeqrf 300 250
factor  dgeqrf 1200
factor  sgeqrf 30000 32
factor  cgeqrf 600 300
eigen   dsyevd U 40
eigen   dsyevd L 900
eigen   ssyevd L 500
eigen   zheevd L 250
eigen   dgesdd 80 60
eigen   dgesdd 500
eigen   sgesdd 6000 150
)";

Shape parse(const std::string& text, const std::string& place) try {
  return Shape::parse(text);
} catch (const std::invalid_argument& error) {
  throw std::runtime_error(place + "shape '" + text + "': " + error.what());
}

void read_shapes(std::istream&& lines, const std::string& file, std::vector<Shape>& shapes) {
  if (!lines) throw std::runtime_error("cannot read " + file);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line = line.substr(0, line.find('#'));
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) shapes.push_back(parse(line, file + ":" + std::to_string(number) + ": "));
  }
}

std::vector<std::string> classes_of(const std::vector<Shape>& shapes) {
  std::vector<std::string> classes;
  for (const Shape& shape : shapes)
    if (std::ranges::count(classes, shape.group) == 0) classes.push_back(shape.group);
  return classes;
}

}  // namespace

std::vector<Shape> select_shapes(const std::vector<std::string>& given, const std::string& file,
                                 const std::vector<std::string>& classes) {
  std::vector<Shape> shapes;
  shapes.reserve(given.size());
  for (const std::string& text : given) shapes.push_back(parse(text, ""));
  if (!file.empty()) read_shapes(std::ifstream(file), file, shapes);
  if (given.empty() && file.empty()) {
    read_shapes(std::istringstream(tour), "", shapes);
    if (!classes.empty()) read_shapes(std::istringstream(remainder), "", shapes);
  }
  if (shapes.empty()) throw std::runtime_error(file + " holds no shape");
  if (classes.empty()) return shapes;

  const std::vector<std::string> known = classes_of(shapes);
  std::vector<Shape> selected;
  for (const std::string& name : std::ranges::count(classes, "all") != 0 ? known : classes) {
    if (std::ranges::count(known, name) == 0) {
      std::string message = "no shape has the class '" + name + "'; the classes are: all";
      for (const std::string& other : known) message += ", " + other;
      throw std::runtime_error(message);
    }
    std::ranges::copy_if(shapes, std::back_inserter(selected), [&](const Shape& shape) { return shape.group == name; });
  }
  return selected;
}

}  // namespace tilemul::cli
