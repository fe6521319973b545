/*
 * The helper thread. While the program is outside MPI it takes requests through their steps on a
 * node, and lets go of memory that has been freed. It leaves Open MPI's state alone, so it works at
 * any thread level. It may share a core with the program, and so never spins.
 */
#ifndef MCA_COLL_GPU_DISPATCH_HELPER_H
#define MCA_COLL_GPU_DISPATCH_HELPER_H

/* Starts it, unless it runs already or coll_gpu_progress_thread is 0. */
void mca_coll_gpu_helper_start(void);

/* The same, for a request that it should attend to. This costs nothing while requests keep coming.
 */
void mca_coll_gpu_helper_wake(void);

void mca_coll_gpu_helper_stop(void);

#endif
