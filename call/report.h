/* The tally of calls that coll_gpu_report prints. */
#ifndef MCA_COLL_GPU_REPORT_H
#define MCA_COLL_GPU_REPORT_H

#include "call/call.h"

void mca_coll_gpu_report_count(const mca_coll_gpu_call_t *call);
/* Lets a program read the calls of each algorithm through MPI_T. */
void mca_coll_gpu_report_register(const mca_base_component_t *component);

void mca_coll_gpu_report_print(void);

#endif
