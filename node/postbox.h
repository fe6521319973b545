/*
 * Passes file descriptors between the processes of a node. Each has a Unix datagram socket, in a
 * directory under /dev/shm that only the job's user can enter. Nothing here blocks.
 */
#ifndef MCA_COLL_GPU_NODE_POSTBOX_H
#define MCA_COLL_GPU_NODE_POSTBOX_H

#include <stdbool.h>
#include <stdint.h>

/* Names a process among those of its node. */
typedef struct {
    char name[8];
} mca_coll_gpu_address_t;

/* Creates our socket unless it is there. After a failure, mca_coll_gpu_cause() says why. */
int mca_coll_gpu_postbox_open(mca_coll_gpu_address_t *address);
void mca_coll_gpu_postbox_close(void);

/* A key that this process has not used before. */
uint64_t mca_coll_gpu_postbox_new_key(void);

/* Sends a copy of a descriptor, and returns true; or fails, sets *rc and returns true. Returns
 * false if the receiver must first collect what it has been sent. */
bool mca_coll_gpu_postbox_send(mca_coll_gpu_address_t to, uint64_t key, int file, int *rc);

/* Collects what has come. Call it while waiting for a process that may be sending. */
void mca_coll_gpu_postbox_collect(void);

/* The descriptor that a process has sent under that key, which the caller must close; or -1. */
int mca_coll_gpu_postbox_take(mca_coll_gpu_address_t from, uint64_t key);

#endif
