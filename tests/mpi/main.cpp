// The library's messages are counted through MPI's profiling interface, and its errors caught as ScaLAPACK's testers
// do.
#include <cstdarg>

#include "ranks.hpp"

using namespace tilemul::test;

extern "C" {
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  bytes_sent += count;
  return messages_fail ? MPI_ERR_OTHER : PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  bytes_received += count;
  return messages_fail ? MPI_ERR_OTHER : PMPI_Irecv(data, count, type, from, tag, comm, request);
}

int MPI_Testall(int count, MPI_Request* requests, int* all, MPI_Status* statuses) {
  ++polls;
  return PMPI_Testall(count, requests, all, statuses);
}

void PB_Cwarn(int, int, const char*, const char* format, ...) {
  std::array<char, 300> text{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  pblas_message = text.data();
}

void PB_Cabort(int, const char*, int info) { pblas_info = info; }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
