/*
 * Measured choices that overrule the selector's model. The text is a list of RANKS:BYTES:ALGORITHM,
 * separated by commas: among that many ranks, the algorithm serves from that size up to the next.
 */
#ifndef MCA_COLL_GPU_RULES_H
#define MCA_COLL_GPU_RULES_H

#include "base/algorithm_names.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MCA_COLL_GPU_MAX_RULES = 128
};

typedef struct {
    int count;
    struct {
        int ranks, algorithm;
        size_t bytes;
    } rule[MCA_COLL_GPU_MAX_RULES];
} mca_coll_gpu_rules_t;

/* Takes the kernel algorithms up to `last`. The text may be NULL. Returns NULL, or where the first
 * bad rule begins. */
const char *mca_coll_gpu_rules_parse(mca_coll_gpu_rules_t *rules, const char *text, int last);

/* AUTO if no rule applies. */
int mca_coll_gpu_rules_choose(const mca_coll_gpu_rules_t *rules, int ranks, size_t bytes);

#endif
