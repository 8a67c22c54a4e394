/* Two stand-ins for the tests of energy figures. As a BLAS, its dgemm adds a millijoule to each counter file that
 * COUNTERS lists, with spaces between; they start again at 0.25 J. As NVML, it has a GPU without a counter, and one
 * that has used 5 J more at each reading. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void dgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
            const int* ldc) {
  *c = *a * *b; /* 1 x 1 x 1 */
  char* list = strdup(getenv("COUNTERS"));
  for (char* name = strtok(list, " "); name != NULL; name = strtok(NULL, " ")) {
    long microjoules = 0;
    FILE* file = fopen(name, "r+");
    if (fscanf(file, "%ld", &microjoules) != 1) abort();
    rewind(file);
    fprintf(file, "%-9ld\n", (microjoules + 1000) % 250000);
    fclose(file);
  }
  free(list);
  usleep(1000);
}

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 2, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** device) { return *device = &"ny"[index], 0; }

int nvmlDeviceGetTotalEnergyConsumption(const char* device, unsigned long long* millijoules) {
  enum { not_supported = 3 };
  static unsigned long long total = 1ULL << 33;
  return *device == 'y' ? (*millijoules = total += 5000, 0) : not_supported;
}
