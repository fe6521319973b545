#include "node/peer.h"

#include "base/messages.h"
#include "device/resident.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

mca_coll_gpu_peer_t *mca_coll_gpu_self;

static mca_coll_gpu_peer_t *peers;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;

static int own_file = -1;

/* Attaches to a process's segment, or with no file creates ours. */
static mca_coll_gpu_peer_t *add(mca_coll_gpu_address_t address, const int *file)
{
    mca_coll_gpu_peer_t *peer = calloc(1, sizeof(*peer));

    if (NULL == peer) {
        mca_coll_gpu_fail("out of host memory");
        return NULL;
    }
    if (NULL != file) {
        mca_coll_gpu_segment_attach(&peer->segment, sizeof(*peer->process), *file);
    } else {
        mca_coll_gpu_segment_create(&peer->segment, sizeof(*peer->process), &own_file);
    }
    if (NULL == (peer->process = peer->segment.base)) {
        free(peer);
        return NULL;
    }
    peer->address = address;
    peer->next = peers;
    return peers = peer;
}

int mca_coll_gpu_peers_open(mca_coll_gpu_address_t address, int *file)
{
    OPAL_THREAD_LOCK(&lock);
    if (NULL == mca_coll_gpu_self && NULL != (mca_coll_gpu_self = add(address, NULL))) {
        mca_coll_gpu_self->process->job = OMPI_PROC_MY_NAME->jobid;
        mca_coll_gpu_self->process->local_ranks = (int) ompi_process_info.num_local_peers + 1;
    }
    if (NULL != mca_coll_gpu_self) {
        mca_coll_gpu_self->address = address;
    }
    *file = own_file;
    OPAL_THREAD_UNLOCK(&lock);
    return *file >= 0 ? OMPI_SUCCESS : OMPI_ERROR;
}

void mca_coll_gpu_peers_close(void)
{
    if (own_file >= 0) {
        close(own_file);
    }
    own_file = -1;
    mca_coll_gpu_self = NULL;
    for (mca_coll_gpu_peer_t *peer; NULL != (peer = peers); free(peer)) {
        peers = peer->next;
        mca_coll_gpu_segment_detach(&peer->segment);
    }
}

mca_coll_gpu_peer_t *mca_coll_gpu_peer_acquire(mca_coll_gpu_address_t address, int file)
{
    OPAL_THREAD_LOCK(&lock);
    mca_coll_gpu_peer_t *peer = peers;
    while (NULL != peer && 0 != memcmp(&peer->address, &address, sizeof(address))) {
        peer = peer->next;
    }
    if (NULL != peer || NULL != (peer = add(address, &file))) {
        ++peer->users;
    }
    OPAL_THREAD_UNLOCK(&lock);
    return peer;
}

bool mca_coll_gpu_peer_release(mca_coll_gpu_peer_t *peer)
{
    OPAL_THREAD_LOCK(&lock);
    const bool unused = 0 == --peer->users && OMPI_PROC_MY_NAME->jobid != peer->process->job;

    for (mca_coll_gpu_peer_t **link = &peers; unused; link = &(*link)->next) {
        if (peer == *link) {
            *link = peer->next;
            break;
        }
    }
    OPAL_THREAD_UNLOCK(&lock);
    return unused;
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

static void disconnect(mca_coll_gpu_peer_t *peer, bool alive)
{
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

void mca_coll_gpu_peer_free(mca_coll_gpu_peer_t *peer, bool alive)
{
    disconnect(peer, alive);
    mca_coll_gpu_segment_detach(&peer->segment);
    free(peer);
}

void mca_coll_gpu_peers_disconnect(bool alive)
{
    OPAL_THREAD_LOCK(&lock);
    for (mca_coll_gpu_peer_t *peer = peers; NULL != peer; peer = peer->next) {
        disconnect(peer, alive);
    }
    OPAL_THREAD_UNLOCK(&lock);
}
