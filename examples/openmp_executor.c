/* An OpenMP program lends its threads to tilemul, so that two pools never compete for the cores. */
#include <omp.h>
#include <stdio.h>
#include <tilemul/tilemul.h>

enum { size = 512 };
static double a[size][size], b[size][size], c[size][size];

/* Inside another parallel region this gets one thread, which then does the whole product. */
static void run_on_openmp(void* context, int count, tilemul_task task, void* argument) {
  (void)context;
#pragma omp parallel num_threads(count)
  task(argument, omp_get_thread_num());
}

static int threads_in_process(void) {
  int count = 0;
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  if (status == NULL) return 0;
  while (fgets(line, sizeof(line), status) != NULL && sscanf(line, "Threads: %d", &count) != 1) continue;
  fclose(status);
  return count;
}

int main(void) {
  static const tilemul_executor executor = {sizeof(executor), run_on_openmp, NULL};
  tilemul_set_executor(&executor);
  tilemul_set_num_threads(omp_get_max_threads());

#pragma omp parallel for
  for (int i = 0; i < size; ++i)
    for (int j = 0; j < size; ++j) a[i][j] = i, b[i][j] = j;

  const double one = 1, zero = 0;
  const tilemul_matrix left = tilemul_strided(TILEMUL_FLOAT64, a, size, size, size, 1);
  const tilemul_matrix right = tilemul_strided(TILEMUL_FLOAT64, b, size, size, size, 1);
  const tilemul_matrix product = tilemul_strided(TILEMUL_FLOAT64, c, size, size, size, 1);
  if (tilemul_gemm(&one, &left, &right, &zero, &product, NULL) != TILEMUL_OK) {
    fprintf(stderr, "%s\n", tilemul_last_error());
    return 1;
  }

  int wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (int i = 0; i < size; ++i)
    for (int j = 0; j < size; ++j) wrong += c[i][j] != size * i * j;

  printf("%d wrong elements; %d OpenMP threads, %d in the process\n", wrong, omp_get_max_threads(),
         threads_in_process());
  return wrong != 0;
}
