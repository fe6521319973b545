#include "net/reservation.h"

#include "net/staging.h"

#include <stdatomic.h>

enum {
    PROCESS_BITS = 24, /* of a ticket. The rest is its clock. */
    ALIGNMENT = 4096,
    LONGEST_POLL = 1000, /* microseconds. After a longer gap the program was outside MPI. */
};

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static mca_coll_gpu_reservation_t *waiting; /* by ticket */
static mca_coll_gpu_reservation_t *holding; /* by address */
static uint64_t logical_clock;
static _Atomic uint64_t progress;

static void insert_at(mca_coll_gpu_reservation_t **link, mca_coll_gpu_reservation_t *reservation)
{
    reservation->next = *link;
    *link = reservation;
}

static void insert_waiting(mca_coll_gpu_reservation_t *reservation)
{
    mca_coll_gpu_reservation_t **link = &waiting;

    while (NULL != *link && (*link)->ticket < reservation->ticket) {
        link = &(*link)->next;
    }
    insert_at(link, reservation);
}

static void take_out(const mca_coll_gpu_reservation_t *reservation)
{
    mca_coll_gpu_reservation_t **link = reservation->granted ? &holding : &waiting;

    while (NULL != *link && *link != reservation) {
        link = &(*link)->next;
    }
    if (NULL != *link) {
        *link = reservation->next;
    }
}

uint64_t mca_coll_gpu_propose(mca_coll_gpu_reservation_t *reservation,
                              const ompi_communicator_t *comm, size_t bytes)
{
    const uint64_t process = hash_in(1, OMPI_PROC_MY_NAME->jobid) + OMPI_PROC_MY_NAME->vpid;

    OPAL_THREAD_LOCK(&lock);
    *reservation = (mca_coll_gpu_reservation_t){.comm = comm,
                                                .room.bytes = round_up(bytes, ALIGNMENT),
                                                .ticket = ++logical_clock << PROCESS_BITS
                                                          | (process & first_bits(PROCESS_BITS))};
    insert_waiting(reservation);
    OPAL_THREAD_UNLOCK(&lock);
    return reservation->ticket;
}

void mca_coll_gpu_settle(mca_coll_gpu_reservation_t *reservation, uint64_t ticket)
{
    OPAL_THREAD_LOCK(&lock);
    take_out(reservation);
    reservation->ticket = ticket;
    reservation->settled = true;
    logical_clock = MAX(logical_clock, ticket >> PROCESS_BITS);
    insert_waiting(reservation);
    OPAL_THREAD_UNLOCK(&lock);
}

/* In the first gap that is large enough. */
static void try_to_grant(mca_coll_gpu_reservation_t *reservation)
{
    mca_coll_gpu_reservation_t **link = &holding;
    size_t at = 0;

    while (NULL != *link && (*link)->room.at - at < reservation->room.bytes) {
        at = (*link)->room.at + (*link)->room.bytes;
        link = &(*link)->next;
    }
    if (at + reservation->room.bytes <= MCA_COLL_GPU_NET_ROOM) {
        take_out(reservation);
        reservation->room.at = at;
        reservation->granted = true;
        insert_at(link, reservation);
        ++progress;
    }
}

/* The calls of one communicator wait for the same ranks, so one gains nothing by passing another.
 */
static bool waits_for_other_communicator(const mca_coll_gpu_reservation_t *reservation)
{
    if (!waiting->settled) {
        return waiting->comm != reservation->comm;
    }
    for (const mca_coll_gpu_reservation_t *each = holding; NULL != each; each = each->next) {
        if (each->comm != reservation->comm) {
            return true;
        }
    }
    return false;
}

static bool gives_up(mca_coll_gpu_reservation_t *reservation, double patience)
{
    const double now = microseconds();

    reservation->stalled =
        progress != reservation->progress_seen
            ? 0
            : reservation->stalled + MIN(now - reservation->polled_at, LONGEST_POLL);
    reservation->progress_seen = progress;
    reservation->polled_at = now;
    if (reservation->stalled < patience || !waits_for_other_communicator(reservation)) {
        return false;
    }
    take_out(reservation);
    ++progress; /* so that the others wait anew, and do not all give up at once */
    return true;
}

bool mca_coll_gpu_await_room(mca_coll_gpu_reservation_t *reservation, double patience)
{
    OPAL_THREAD_LOCK(&lock);
    if (waiting == reservation) {
        try_to_grant(reservation);
    }
    const bool over = reservation->granted || gives_up(reservation, patience);

    OPAL_THREAD_UNLOCK(&lock);
    return over;
}

void mca_coll_gpu_note_progress(void)
{
    ++progress;
}

void mca_coll_gpu_unreserve(mca_coll_gpu_reservation_t *reservation)
{
    OPAL_THREAD_SCOPED_LOCK(&lock, take_out(reservation));
}
