/* Tells the user why a stage failed. All ranks of the node call these, and one of them prints. */
#ifndef MCA_COLL_GPU_INTRANODE_ERRORS_H
#define MCA_COLL_GPU_INTRANODE_ERRORS_H

#include "intranode/agree.h"

/* For an agreement whose reason fails the call. Returns the MPI error. */
int mca_coll_gpu_report_disagreement(const mca_coll_gpu_agreement_t *agreement,
                                     const mca_coll_gpu_node_t *node,
                                     const mca_coll_gpu_call_t *call);

/* For the set of ranks that have failed, each with its cause saved in the node. Returns the MPI
 * error, or success if the set is empty. */
int mca_coll_gpu_report_failure(const mca_coll_gpu_node_t *node, uint64_t ranks,
                                const mca_coll_gpu_call_t *call);

/* Prints that two ranks make different calls. */
void mca_coll_gpu_report_mismatch(const mca_coll_gpu_call_t *call, int rank,
                                  const mca_coll_gpu_signature_t *signature, int other_rank,
                                  const mca_coll_gpu_signature_t *other_signature);

#endif
