#include "net/exchange.h"

#include "base/fault_tolerance.h"
#include "base/numbers.h"
#include "base/resume.h"
#include "ompi/mca/pml/pml.h"

/* A longer send is synchronous. On a fast network it is a rendezvous anyway. Over TCP, only then
 * does UCX send it without copying, which is up to three times as fast. */
enum {
    LONGEST_STANDARD = 4 * 1024,
    LONGEST_BLOCKING = 48 * 1024,
};

static bool may_start(mca_coll_gpu_exchange_t *exchange)
{
    if (OMPI_SUCCESS == exchange->rc && MCA_COLL_GPU_MAX_MESSAGES == exchange->count) {
        exchange->rc = OMPI_ERR_OUT_OF_RESOURCE;
    }
    return OMPI_SUCCESS == exchange->rc;
}

void mca_coll_gpu_send(mca_coll_gpu_exchange_t *exchange, const void *data, size_t bytes, int to)
{
    if (OMPI_SUCCESS == exchange->rc && exchange->sends_block && bytes <= LONGEST_BLOCKING) {
        exchange->rc = MCA_PML_CALL(send(data, bytes, MPI_BYTE, to, exchange->tag,
                                         MCA_PML_BASE_SEND_STANDARD, exchange->comm));
    } else if (may_start(exchange)) {
        const mca_pml_base_send_mode_t mode =
            bytes <= LONGEST_STANDARD ? MCA_PML_BASE_SEND_STANDARD : MCA_PML_BASE_SEND_SYNCHRONOUS;

        exchange->rc = MCA_PML_CALL(isend(data, bytes, MPI_BYTE, to, exchange->tag, mode,
                                          exchange->comm, &exchange->requests[exchange->count]));
        exchange->incoming[exchange->count] = false;
        exchange->count += OMPI_SUCCESS == exchange->rc;
    }
}

void mca_coll_gpu_receive(mca_coll_gpu_exchange_t *exchange, void *data, size_t bytes, int from)
{
    if (may_start(exchange)) {
        exchange->rc = MCA_PML_CALL(irecv(data, bytes, MPI_BYTE, from, exchange->tag,
                                          exchange->comm, &exchange->requests[exchange->count]));
        exchange->incoming[exchange->count] = true;
        exchange->missing += bytes;
        exchange->count += OMPI_SUCCESS == exchange->rc;
    }
}

bool mca_coll_gpu_exchanged(mca_coll_gpu_exchange_t *exchange)
{
    for (; exchange->count > 0; --exchange->count) {
        ompi_request_t **request = &exchange->requests[exchange->count - 1];

        if (!mca_coll_gpu_message_ended(*request)) {
            return false;
        }
        opal_atomic_rmb(); /* pairs with the completion, which another thread may have made */
        if (OMPI_SUCCESS == exchange->rc) {
            exchange->rc = (*request)->req_status.MPI_ERROR;
        }
        if (exchange->incoming[exchange->count - 1]) {
            exchange->missing -= (*request)->req_status._ucount;
        }
        ompi_request_free(request);
    }
    return true;
}

bool mca_coll_gpu_logical_or(mca_coll_gpu_logical_or_t *poll, ompi_communicator_t *comm, int tag,
                             bool *any)
{
    const int size = ompi_comm_size(comm), rank = ompi_comm_rank(comm);

    RESUMABLE (poll->at) {
        poll->exchange = (mca_coll_gpu_exchange_t){.comm = comm, .tag = tag};
        for (poll->distance = 1; poll->distance < size; poll->distance *= 2) {
            mca_coll_gpu_receive(&poll->exchange, &poll->received, sizeof(bool),
                                 (rank + poll->distance) % size);
            mca_coll_gpu_send(&poll->exchange, any, sizeof(bool),
                              (rank + size - poll->distance) % size);
            AWAIT(mca_coll_gpu_exchanged(&poll->exchange));
            *any |= poll->received;
        }
    }
    return DONE;
}

int mca_coll_gpu_logical_or_true(ompi_communicator_t *comm, int tag)
{
    static const bool any = true;
    static bool ignored;
    const int size = ompi_comm_size(comm), rank = ompi_comm_rank(comm);
    mca_coll_gpu_exchange_t exchange = {.comm = comm, .tag = tag};

    for (int distance = 1; distance < size; distance *= 2) {
        mca_coll_gpu_receive(&exchange, &ignored, sizeof(bool), (rank + distance) % size);
        mca_coll_gpu_send(&exchange, &any, sizeof(bool), (rank + size - distance) % size);
        while (exchange.count > 0) {
            ompi_request_free(&exchange.requests[--exchange.count]); /* it goes on by itself */
        }
    }
    return exchange.rc;
}
