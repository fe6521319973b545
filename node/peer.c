#include "node/peer.h"

#include "base/messages.h"

#include <stdlib.h>
#include <string.h>

mca_coll_gpu_peer_t *mca_coll_gpu_self;

static mca_coll_gpu_peer_t *peers;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

/* Attaches to a process's segment, or with no id creates ours. */
static mca_coll_gpu_peer_t *add(const mca_coll_gpu_segment_id_t *segment_id)
{
    mca_coll_gpu_peer_t *peer = calloc(1, sizeof(*peer));

    if (NULL == peer) {
        mca_coll_gpu_fail("out of host memory");
        return NULL;
    }
    if (NULL != segment_id) {
        peer->segment_id = *segment_id;
        mca_coll_gpu_segment_attach(&peer->segment, segment_id);
    } else {
        mca_coll_gpu_segment_create(&peer->segment, sizeof(*peer->process), &peer->segment_id);
    }
    if (NULL == (peer->process = peer->segment.base)) {
        free(peer);
        return NULL;
    }
    peer->next = peers;
    return peers = peer;
}

int mca_coll_gpu_peers_open(void)
{
    OPAL_THREAD_LOCK(&lock);
    if (NULL == mca_coll_gpu_self && NULL != (mca_coll_gpu_self = add(NULL))) {
        mca_coll_gpu_self->process->local_ranks = (int) ompi_process_info.num_local_peers + 1;
    }
    const int rc = NULL != mca_coll_gpu_self ? OMPI_SUCCESS : OMPI_ERROR;
    OPAL_THREAD_UNLOCK(&lock);
    return rc;
}

void mca_coll_gpu_peers_close(void)
{
    if (NULL != mca_coll_gpu_self) {
        mca_coll_gpu_segment_unlink(&mca_coll_gpu_self->segment);
        mca_coll_gpu_self = NULL;
    }
    for (mca_coll_gpu_peer_t *peer; NULL != (peer = peers); free(peer)) {
        peers = peer->next;
        mca_coll_gpu_segment_detach(&peer->segment);
    }
}

mca_coll_gpu_peer_t *mca_coll_gpu_peer_find(const mca_coll_gpu_segment_id_t *segment_id)
{
    OPAL_THREAD_LOCK(&lock);
    mca_coll_gpu_peer_t *peer = peers;
    while (NULL != peer && 0 != memcmp(&peer->segment_id, segment_id, sizeof(*segment_id))) {
        peer = peer->next;
    }
    if (NULL == peer) {
        peer = add(segment_id);
    }
    OPAL_THREAD_UNLOCK(&lock);
    return peer;
}

static void close_mapping(char **base, bool alive)
{
    if (NULL != *base && alive) {
        mca_coll_gpu_unimport(*base);
    }
    *base = NULL;
}

int mca_coll_gpu_peer_connect(mca_coll_gpu_peer_t *peer, uint32_t generation)
{
    const mca_coll_gpu_process_t *process = peer->process;

    if (peer->generation != generation) {
        close_mapping(&peer->staging, true);
        mca_coll_gpu_peer_close_retired(peer);
        peer->generation = generation;
        peer->link = mca_coll_gpu_link_between(&mca_coll_gpu_self->process->gpu_info.name,
                                               &process->gpu_info.name);
        peer->staging_rc = process->has_staging && MCA_COLL_GPU_LINK_HOST != peer->link.kind
                               ? mca_coll_gpu_import(&process->staging, &peer->staging)
                               : OMPI_ERR_UNREACH;
    }
    return peer->staging_rc;
}

int mca_coll_gpu_peer_pin_area(mca_coll_gpu_peer_t *peer)
{
    return NULL != peer->area
               ? OMPI_SUCCESS
               : mca_coll_gpu_pin(&peer->process->area, sizeof(peer->process->area), &peer->area);
}

int mca_coll_gpu_peer_map(mca_coll_gpu_peer_t *peer, const mca_coll_gpu_export_ref_t *ref)
{
    if (0 == ref->serial || ref->serial == peer->imports[ref->slot].serial) {
        return OMPI_SUCCESS;
    }
    /* The new allocation may have the address of an old one, which must be closed first. */
    mca_coll_gpu_peer_close_retired(peer);
    const int rc = mca_coll_gpu_import(&peer->process->exports[ref->slot].handle,
                                       &peer->imports[ref->slot].base);
    if (OMPI_SUCCESS == rc) {
        peer->imports[ref->slot].serial = ref->serial;
        MCA_COLL_GPU_TRACE(2, "mapped a peer's allocation at %p",
                           (void *) peer->imports[ref->slot].base);
    }
    return rc;
}

void mca_coll_gpu_peer_unmap(mca_coll_gpu_peer_t *peer, int slot)
{
    close_mapping(&peer->imports[slot].base, true);
    peer->imports[slot].serial = 0;
}

void mca_coll_gpu_peer_close_retired(mca_coll_gpu_peer_t *peer)
{
    const unsigned retirements = peer->process->retirements;

    if (retirements == peer->retirements) {
        return;
    }
    peer->retirements = retirements;
    for (int slot = 0; slot < MCA_COLL_GPU_EXPORTS; ++slot) {
        if (peer->imports[slot].serial != peer->process->exports[slot].serial) {
            mca_coll_gpu_peer_unmap(peer, slot);
        }
    }
}

void mca_coll_gpu_peers_disconnect(bool alive)
{
    OPAL_THREAD_LOCK(&lock);
    for (mca_coll_gpu_peer_t *peer = peers; NULL != peer; peer = peer->next) {
        for (int slot = 0; slot < MCA_COLL_GPU_EXPORTS; ++slot) {
            close_mapping(&peer->imports[slot].base, alive);
            peer->imports[slot].serial = 0;
        }
        close_mapping(&peer->staging, alive);
        peer->generation = 0;
        if (NULL != peer->area) {
            mca_coll_gpu_unpin(&peer->process->area);
            peer->area = NULL;
        }
    }
    OPAL_THREAD_UNLOCK(&lock);
}
