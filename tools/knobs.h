/* The component's parameters and counters, through MPI_T. Names have no coll_gpu_ prefix. */
#ifndef COLL_GPU_KNOBS_H
#define COLL_GPU_KNOBS_H

#include <stdbool.h>
#include <stddef.h>

/* By their numbers, as a parameter takes them. */
extern const char *const algorithm_names[];

enum {
    AUTO,
    ONESHOT,
    DIRECT,
    HOST,
    RING,
    BCAST,
    ALGORITHMS,
    BELOW = ALGORITHMS
};

/* Before MPI_Init. */
void knobs_preset(const char *name, const char *value);

/* After MPI_Init, on all ranks. Returns whether the component serves calls on all of them. If not,
 * the first rank on which it does not says why. */
bool knobs_open(void);
void knobs_close(void);

/* Returns false if the parameter does not take that value. */
bool knobs_set(const char *name, int value);

/* For parameters that are sizes. They end the job if they cannot. */
size_t knobs_size(const char *name);
void knobs_set_size(const char *name, size_t value);

/* Whether the collective has that algorithm, which is then forced. */
bool knobs_force(const char *collective, int algorithm);

/* That this rank has made by an algorithm, since knobs_open. */
unsigned long long knobs_calls(int algorithm);

#endif
