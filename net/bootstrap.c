#include "net/bootstrap.h"

#include "base/numbers.h"
#include "base/resume.h"

#include <stdlib.h>

void *mca_coll_gpu_bootstrap_begin(mca_coll_gpu_bootstrap_t *bootstrap, size_t record)
{
    mca_coll_gpu_bootstrap_end(bootstrap);
    bootstrap->record = record;
    bootstrap->records = calloc(ompi_comm_size(bootstrap->exchange.comm), record);
    return bootstrap->records;
}

/* Bruck's allgather. */
bool mca_coll_gpu_bootstrap_allgather(mca_coll_gpu_bootstrap_t *bootstrap)
{
    const int size = ompi_comm_size(bootstrap->exchange.comm);
    const int rank = ompi_comm_rank(bootstrap->exchange.comm);

    RESUMABLE (bootstrap->at) {
        for (bootstrap->known = 1; bootstrap->known < size; bootstrap->known *= 2) {
            const size_t bytes = MIN(bootstrap->known, size - bootstrap->known) * bootstrap->record;

            mca_coll_gpu_receive(&bootstrap->exchange,
                                 bootstrap->records + bootstrap->known * bootstrap->record, bytes,
                                 (rank + bootstrap->known) % size);
            mca_coll_gpu_send(&bootstrap->exchange, bootstrap->records, bytes,
                              (rank + size - bootstrap->known) % size);
            AWAIT(mca_coll_gpu_exchanged(&bootstrap->exchange));
        }
    }
    return DONE;
}

const void *mca_coll_gpu_bootstrap_record(const mca_coll_gpu_bootstrap_t *bootstrap, int rank)
{
    const int size = ompi_comm_size(bootstrap->exchange.comm);

    return bootstrap->records
           + (rank + size - ompi_comm_rank(bootstrap->exchange.comm)) % size * bootstrap->record;
}

void mca_coll_gpu_bootstrap_end(mca_coll_gpu_bootstrap_t *bootstrap)
{
    free(bootstrap->records);
    bootstrap->records = NULL;
}
