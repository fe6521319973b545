/*
 * Divides the room of the network staging among a process's long calls.
 *
 * A call keeps its part while it waits for other nodes. If two ranks gave their room to two calls
 * in opposite orders, neither call could end. So all ranks give it in one order, by Skeen's
 * algorithm: each proposes a ticket from its logical clock, the largest becomes the call's, and
 * room goes to the smallest ticket once no proposal that is still open could come before it.
 *
 * A communicator has one call with room at a time, so that all its calls can use the same tags.
 *
 * A call may propose only when all its ranks have started it. Its proposal holds up later calls,
 * and a rank might start it only after one of those has ended.
 */
#ifndef MCA_COLL_GPU_NET_RESERVATION_H
#define MCA_COLL_GPU_NET_RESERVATION_H

#include "base/compat.h"
#include "base/numbers.h"

typedef struct mca_coll_gpu_reservation_t {
    struct mca_coll_gpu_reservation_t *next;
    const ompi_communicator_t *comm;
    mca_coll_gpu_range_t room; /* where it lies is known once it is granted */
    uint64_t ticket;
    bool settled;
    bool running; /* it has left the queue */
    bool granted; /* and has done so with room */

    /* For how many microseconds it has been polled while no call with room has got on. */
    double stalled, polled_at;
    uint64_t progress_seen;
} mca_coll_gpu_reservation_t;

/* Joins the queue, and returns a ticket that no other call of the job has. */
uint64_t mca_coll_gpu_propose(mca_coll_gpu_reservation_t *reservation,
                              const ompi_communicator_t *comm, size_t bytes);

/* With the largest of the ranks' proposals. */
void mca_coll_gpu_settle(mca_coll_gpu_reservation_t *reservation, uint64_t ticket);

/* Poll it until it is true. If the room is not granted then, a call of another communicator has
 * long kept it without getting on. That one has a rank that is outside MPI, perhaps until this call
 * has ended, so this call must do without. */
bool mca_coll_gpu_await_room(mca_coll_gpu_reservation_t *reservation, bool blocks);

/* Tells those that wait that a call is getting on. */
void mca_coll_gpu_note_progress(const mca_coll_gpu_reservation_t *reservation);

/* Leaves the queue, with or without room. */
void mca_coll_gpu_unreserve(mca_coll_gpu_reservation_t *reservation);

#endif
