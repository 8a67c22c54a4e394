// As much of BLACS and PBLAS as the race and the tests call. ScaLAPACK installs no header.
#pragma once

#include <mpi.h>

extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_gridexit(int context);

using PblasGemm = void(const char* transa, const char* transb, const int* m, const int* n, const int* k,
                       const void* alpha, const void* a, const int* ia, const int* ja, const int* desca, const void* b,
                       const int* ib, const int* jb, const int* descb, const void* beta, void* c, const int* ic,
                       const int* jc, const int* descc);
PblasGemm psgemm_, pdgemm_, pcgemm_, pzgemm_;
}

struct BlacsGrid {
  BlacsGrid(MPI_Comm comm, int grid_rows, int grid_columns, const char* order = "Row")
      : context(Csys2blacs_handle(comm)) {
    Cblacs_gridinit(&context, order, grid_rows, grid_columns);
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
  }
  BlacsGrid(const BlacsGrid&) = delete;
  BlacsGrid& operator=(const BlacsGrid&) = delete;
  ~BlacsGrid() { Cblacs_gridexit(context); }

  int context;
  int rows = 0, columns = 0, row = 0, column = 0;
};
