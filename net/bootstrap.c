#include "net/bootstrap.h"

#include "base/numbers.h"
#include "base/resume.h"

/* The rank that is so many places after ours in the subset, going round. */
static int rank_after(mca_coll_gpu_subset_t subset, int places)
{
    const int index = (subset.own + subset.size + places) % subset.size;

    return NULL != subset.ranks ? subset.ranks[index] : index;
}

static void reverse(char *first, char *end)
{
    while (end - first > 1) {
        const char byte = *first;

        *first++ = *--end;
        *end = byte;
    }
}

/* Moves the last `by` bytes to the front, with no second array. */
static void rotate(char *array, size_t bytes, size_t by)
{
    reverse(array, array + bytes);
    reverse(array, array + by);
    reverse(array + by, array + bytes);
}

/* Bruck's allgather. */
bool mca_coll_gpu_bootstrap_allgather(mca_coll_gpu_bootstrap_t *bootstrap,
                                      mca_coll_gpu_subset_t subset, void *records,
                                      size_t record_bytes)
{
    RESUMABLE (bootstrap->at) {
        for (bootstrap->distance = 1; bootstrap->distance < subset.size; bootstrap->distance *= 2) {
            const int known = bootstrap->distance;
            const size_t bytes = MIN(known, subset.size - known) * record_bytes;

            mca_coll_gpu_receive(&bootstrap->exchange, (char *) records + known * record_bytes,
                                 bytes, rank_after(subset, known));
            mca_coll_gpu_send(&bootstrap->exchange, records, bytes, rank_after(subset, -known));
            AWAIT(mca_coll_gpu_exchanged(&bootstrap->exchange));
        }
        rotate(records, subset.size * record_bytes, subset.own * record_bytes);
    }
    return DONE;
}

mca_coll_gpu_summary_t mca_coll_gpu_summary_merge(mca_coll_gpu_summary_t a,
                                                  mca_coll_gpu_summary_t b)
{
    mca_coll_gpu_summary_t merged = a.lowest <= b.lowest ? a : b;
    const mca_coll_gpu_summary_t other = a.lowest <= b.lowest ? b : a;
    const int differing = other.params != merged.params ? (int) other.lowest : other.differing;

    merged.differing = MIN(merged.differing, differing);
    merged.failed = MIN(merged.failed, other.failed);
    return merged;
}

bool mca_coll_gpu_bootstrap_summarise(mca_coll_gpu_bootstrap_t *bootstrap,
                                      mca_coll_gpu_summary_t *summary)
{
    mca_coll_gpu_exchange_t *exchange = &bootstrap->exchange;
    const mca_coll_gpu_subset_t all = {NULL, ompi_comm_size(exchange->comm),
                                       ompi_comm_rank(exchange->comm)};

    RESUMABLE (bootstrap->at) {
        for (bootstrap->distance = 1; bootstrap->distance < all.size; bootstrap->distance *= 2) {
            mca_coll_gpu_receive(exchange, &bootstrap->received, sizeof(*summary),
                                 rank_after(all, bootstrap->distance));
            mca_coll_gpu_send(exchange, summary, sizeof(*summary),
                              rank_after(all, -bootstrap->distance));
            AWAIT(mca_coll_gpu_exchanged(exchange));
            *summary = mca_coll_gpu_summary_merge(*summary, bootstrap->received);
        }
    }
    return DONE;
}
