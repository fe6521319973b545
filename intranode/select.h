/* The selector: a pure function of a call's facts and the parameters. */
#ifndef MCA_COLL_GPU_INTRANODE_SELECT_H
#define MCA_COLL_GPU_INTRANODE_SELECT_H

#include "algorithms/algorithms.h"

/* Returns the index of the cheapest variant that can serve. Each algorithm has one that always can.
 */
int mca_coll_gpu_select(const mca_coll_gpu_facts_t *facts);

/* Lists each variant with its cost, or with why it cannot serve. The caller frees the text, which
 * is NULL if there is no memory. */
char *mca_coll_gpu_explain(const mca_coll_gpu_facts_t *facts);

#endif
