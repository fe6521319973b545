/* The selector: a pure function of a call's facts and the parameters. */
#ifndef MCA_COLL_GPU_SELECT_H
#define MCA_COLL_GPU_SELECT_H

#include "algorithms/algorithms.h"

/* Returns the cheapest row that can serve. Each algorithm has a row that always can. */
int mca_coll_gpu_select(const mca_coll_gpu_facts_t *facts);

/* Lists each row with its cost, or with why it cannot serve. */
void mca_coll_gpu_explain(const mca_coll_gpu_facts_t *facts, char *text, size_t size);

#endif
