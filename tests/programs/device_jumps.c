/* Jumps out of products from a timer's handler, as an interpreter does on Ctrl-C: first while the driver starts, and
 * then at seeded moments. After each jump it spoils the stack that the call had, and checks a whole product.
 * With SOLVE, the products are solves with the identity. */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);

enum { m = 300, n = 260, k = 16, jumps = 60 };

static double a[m * k], b[k * n], c[m * n];
static sigjmp_buf prompt;

static void interrupt(int number) {
  if (gettid() == getpid()) siglongjmp(prompt, 1);
  tgkill(getpid(), getpid(), number); /* it reached a thread of the host's BLAS */
}

__attribute__((noinline)) static void spoil_stack(void) {
  volatile char bytes[1 << 17];
  for (size_t i = 0; i < sizeof(bytes); ++i) bytes[i] = -1;
}

#ifdef SOLVE
void cblas_dtrsm(int, int, int, int, int, int, int, double, const double*, int, double*, int);

static void multiply(double alpha) {
  static double zeros[m * m];
  for (int i = 0; i < m * n; ++i) c[i] = 2 * k;
  cblas_dtrsm(102, 141, 122, 111, 132, m, n, alpha, zeros, m, c, m);
}
#else
static void multiply(double alpha) { cblas_dgemm(102, 111, 111, m, n, k, alpha, a, m, b, k, 0, c, m); }
#endif

int main(void) {
  static int wrong, jump;
  for (int i = 0; i < m * k; ++i) a[i] = 1;
  for (int i = 0; i < k * n; ++i) b[i] = 2;
  signal(SIGALRM, interrupt);
  for (jump = 0; jump < jumps; ++jump) {
    if (sigsetjmp(prompt, 1) == 0) {
      setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = jump == 0 ? 5000 : 1 + rand() % 3000}, NULL);
      for (;;) multiply(-1);
    }
    spoil_stack();
    multiply(1);
    for (int i = 0; i < m * n; ++i) wrong += c[i] != 2 * k;
  }
  printf("%d wrong\n", wrong);
  return 0;
}
