/*
 * Runs named cases on all ranks of a job, and prints TAP from rank 0.
 *
 * A failed check does not end its case: the other ranks would wait in the next collective.
 */
#ifndef TEST_MPI_HARNESS_H
#define TEST_MPI_HARNESS_H

#include "tools/forms.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t) 1 << 10)
#define MIB ((size_t) 1 << 20)
#define GIB ((size_t) 1 << 30)
#define LENGTH(array) ((int) (sizeof(array) / sizeof(*(array))))

enum {
    MAX_RANKS = 128
};

typedef struct {
    MPI_Comm comm; /* a fresh copy of MPI_COMM_WORLD for each case; it returns errors */
    int rank, ranks;
    int node, nodes, rank_on_node; /* nodes are numbered in the order of their first ranks */
    uint64_t seed;
    int rounds;       /* of a seeded case. Other repetitions are multiples of it. */
    size_t max_bytes; /* of a message whose size a case is free to choose */
    bool host_only;   /* all buffers are on the host, which checks the tests on a stock MPI */
    form_t form;      /* of the calls whose case does not choose one */
    bool all;         /* cases that suit any collective try all, and not only the first two */
} job_t;

extern job_t job;

/* Defines a case, which the command line selects by its name or its group's. */
#define CASE(group, name)                                                                          \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#group, #name, name);                                                             \
    }                                                                                              \
    static void name(void)

void add_case(const char *group, const char *name, void (*run)(void));

/* Fails the current case with this message unless `holds`, which it returns. */
bool check(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Marks the case as skipped if any rank cannot run it, and says whether so. Collective. */
bool skip_unless(bool possible, const char *reason);

/* The same, for a case that needs MPI_THREAD_MULTIPLE. */
bool skip_without_threads(void);

/* Ends the job, for a fault of the test's own set-up. */
_Noreturn void bail_out(const char *what, const char *why);

/* Zeroed host memory. */
void *allocate(size_t bytes);

/* In use. It is 0 under a sanitizer. */
size_t heap_bytes(void);

pthread_t start_thread(void *(*run)(void *), void *argument);

/* The sum over all ranks, by collectives that are not under test. */
uint64_t sum_over_ranks(uint64_t value);

/* Returns whether the flag was set before a deadlock had to be assumed. It makes no MPI call. */
bool await_flag(const atomic_bool *flag, int seconds);

/* The algorithm that the job forces for "allreduce" or "allgatherv", or "auto". */
const char *forced_algorithm(const char *collective);

/* Notes a call on job.comm that a kernel can serve. The totals follow the TAP lines, so that the
 * component's report can be held against them. */
void note_kernel_call(const char *collective, size_t bytes);

#endif
