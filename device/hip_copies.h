/*
 * A Python wheel can bring its own copy of ROCm's libraries. Where that has the same soname as
 * ours, the dynamic linker gives both the same one. Otherwise the process has two runtimes. Ours
 * then takes the other's device memory for host memory, and could not launch our kernels on it
 * either.
 */
#ifndef MCA_COLL_GPU_DEVICE_HIP_COPIES_H
#define MCA_COLL_GPU_DEVICE_HIP_COPIES_H

/* Warns, once, if a second copy has been started. */
void mca_coll_gpu_warn_of_other_runtime(void);

#endif
