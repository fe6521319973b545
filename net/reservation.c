#include "net/reservation.h"

#include "net/staging.h"

#include <stdatomic.h>

enum {
    PROCESS_BITS = 24, /* of a ticket. The rest is its clock. */
    ALIGNMENT = 4096,
};

/* In microseconds. A thread makes one blocking call at a time, so those can give up sooner without
 * the process's memory growing. */
enum {
    BLOCKING_PATIENCE = 100000,
    REQUEST_PATIENCE = 1000000,
    LONGEST_POLL = 1000, /* after a longer gap the program was outside MPI */
};

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static mca_coll_gpu_reservation_t *waiting; /* by ticket */
static mca_coll_gpu_reservation_t *holding; /* by address */
static mca_coll_gpu_reservation_t *without_room;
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
    mca_coll_gpu_reservation_t **link = reservation->granted   ? &holding
                                        : reservation->running ? &without_room
                                                               : &waiting;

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
        reservation->running = reservation->granted = true;
        insert_at(link, reservation);
        ++progress;
    }
}

/* The first of a list that belongs to the communicator, or NULL. */
static const mca_coll_gpu_reservation_t *first_of(const ompi_communicator_t *comm,
                                                  const mca_coll_gpu_reservation_t *list)
{
    while (NULL != list && list->comm != comm) {
        list = list->next;
    }
    return list;
}

static bool is_next_of_communicator(const mca_coll_gpu_reservation_t *reservation)
{
    const ompi_communicator_t *comm = reservation->comm;

    return reservation == first_of(comm, waiting) && NULL == first_of(comm, holding)
           && NULL == first_of(comm, without_room);
}

static void give_up_if_due(mca_coll_gpu_reservation_t *reservation, bool blocks)
{
    const double now = microseconds();

    reservation->stalled =
        progress != reservation->progress_seen
            ? 0
            : reservation->stalled + MIN(now - reservation->polled_at, LONGEST_POLL);
    reservation->progress_seen = progress;
    reservation->polled_at = now;
    if (reservation->stalled >= (blocks ? BLOCKING_PATIENCE : REQUEST_PATIENCE)) {
        take_out(reservation);
        reservation->running = true;
        insert_at(&without_room, reservation);
        progress += !blocks; /* so that other requests wait anew, and do not all give up at once */
    }
}

bool mca_coll_gpu_await_room(mca_coll_gpu_reservation_t *reservation, bool blocks)
{
    OPAL_THREAD_LOCK(&lock);
    if (is_next_of_communicator(reservation)) {
        if (waiting == reservation) {
            try_to_grant(reservation);
        }
        if (!reservation->granted) {
            give_up_if_due(reservation, blocks);
        }
    }
    OPAL_THREAD_UNLOCK(&lock);
    return reservation->running;
}

void mca_coll_gpu_note_progress(const mca_coll_gpu_reservation_t *reservation)
{
    progress += reservation->granted;
}

void mca_coll_gpu_unreserve(mca_coll_gpu_reservation_t *reservation)
{
    OPAL_THREAD_SCOPED_LOCK(&lock, take_out(reservation));
}
