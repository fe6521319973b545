/* The component's counters, through MPI_T. They count only in a job with coll_gpu_report. */
#ifndef TEST_MPI_COUNTERS_H
#define TEST_MPI_COUNTERS_H

#include <stdint.h>

/* Counts from its first reading. The name has no coll_gpu_ prefix. */
uint64_t counter(const char *name);

/* This rank's calls that a kernel has served. */
uint64_t kernel_calls(void);

/* Before MPI_Finalize, which would otherwise print no report. */
void counters_close(void);

#endif
