/* Prints a node as the component sees it. */
#ifndef MCA_COLL_GPU_SHOW_H
#define MCA_COLL_GPU_SHOW_H

#include "node/team.h"

/* For a connected team, once in a process. */
void mca_coll_gpu_show_node(const mca_coll_gpu_team_t *team, const mca_coll_gpu_node_t *node);

#endif
