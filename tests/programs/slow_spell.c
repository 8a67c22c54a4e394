/* Preloaded into the command, it stands for a machine that crawls during the first SLOW_MEASUREMENTS of its peak. */
#include <stdlib.h>
#include <tilemul/tilemul.h>

tilemul_status tilemul_measure_roofline(tilemul_roofline* roofline) {
  static int measurements;
  const double rate = ++measurements <= strtol(getenv("SLOW_MEASUREMENTS"), NULL, 10) ? 1 : 1e15;
  *roofline = (tilemul_roofline){roofline->size, roofline->threads, rate, rate, rate, rate, rate};
  return TILEMUL_OK;
}
