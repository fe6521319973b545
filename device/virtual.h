/*
 * Shares virtual memory between processes. It has no IPC handle. Instead its owner exports each
 * piece as a file descriptor, and a peer maps the pieces side by side at addresses of its own.
 */
#ifndef MCA_COLL_GPU_DEVICE_VIRTUAL_H
#define MCA_COLL_GPU_DEVICE_VIRTUAL_H

#include "device/device.h"

/* A peer's run of pieces, as this process has mapped it. All zero means none. */
typedef struct {
    char *base;
    size_t bytes, mapped_bytes;
    size_t *piece_bytes;
    int piece_count, capacity;
} mca_coll_gpu_virtual_import_t;

/* Gives a descriptor, which the caller must close. On CUDA this fails unless the program created
 * the piece with that type of handle. */
int mca_coll_gpu_virtual_export(const mca_coll_gpu_memory_t *piece, int *file);

/* Reserves the addresses for a run. */
int mca_coll_gpu_virtual_open(mca_coll_gpu_virtual_import_t *import, size_t bytes);

/* Maps the next piece for the current GPU. The descriptor stays the caller's. */
int mca_coll_gpu_virtual_append(mca_coll_gpu_virtual_import_t *import, int file, size_t bytes);

/* It waits for no kernel, and works after a device reset, which leaves virtual memory mapped. */
void mca_coll_gpu_virtual_close(mca_coll_gpu_virtual_import_t *import);

#endif
