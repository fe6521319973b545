#include "node/peer.h"

#include "base/messages.h"
#include "base/numbers.h"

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
    opal_mutex_lock(&lock);
    if (NULL == mca_coll_gpu_self && NULL != (mca_coll_gpu_self = add(address, NULL))) {
        mca_coll_gpu_self->process->job = OMPI_PROC_MY_NAME->jobid;
        mca_coll_gpu_self->process->local_ranks = (int) ompi_process_info.num_local_peers + 1;
    }
    if (NULL != mca_coll_gpu_self) {
        mca_coll_gpu_self->address = address;
    }
    *file = own_file;
    opal_mutex_unlock(&lock);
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
    opal_mutex_lock(&lock);
    mca_coll_gpu_peer_t *peer = peers;
    while (NULL != peer && 0 != memcmp(&peer->address, &address, sizeof(address))) {
        peer = peer->next;
    }
    if (NULL != peer || NULL != (peer = add(address, &file))) {
        ++peer->users;
    }
    opal_mutex_unlock(&lock);
    return peer;
}

bool mca_coll_gpu_peer_release(mca_coll_gpu_peer_t *peer)
{
    opal_mutex_lock(&lock);
    const bool unused = 0 == --peer->users && OMPI_PROC_MY_NAME->jobid != peer->process->job;

    for (mca_coll_gpu_peer_t **link = &peers; unused; link = &(*link)->next) {
        if (peer == *link) {
            *link = peer->next;
            break;
        }
    }
    opal_mutex_unlock(&lock);
    return unused;
}

mca_coll_gpu_view_t *mca_coll_gpu_view_open(mca_coll_gpu_peer_t *peer, int pool,
                                            mca_coll_gpu_context_t context)
{
    peer->used_views |= bit(pool);
    peer->views[pool].context = context;
    peer->views[pool].process = peer->process;
    return &peer->views[pool];
}

void mca_coll_gpu_peers_close_overdue(void)
{
    opal_mutex_lock(&lock);
    for (mca_coll_gpu_peer_t *peer = peers; NULL != peer; peer = peer->next) {
        MCA_COLL_GPU_FOREACH_BIT (pool, peer->used_views) {
            mca_coll_gpu_view_close_overdue(&peer->views[pool]);
        }
    }
    opal_mutex_unlock(&lock);
}

int mca_coll_gpu_peers_on(const mca_coll_gpu_gpu_id_t *gpu)
{
    int count = 0;

    opal_mutex_lock(&lock);
    for (const mca_coll_gpu_peer_t *peer = peers; NULL != peer; peer = peer->next) {
        for (int i = 0; i < MCA_COLL_GPU_MAX_POOLS; ++i) {
            const mca_coll_gpu_pool_info_t *pool = &peer->process->pools[i];

            count += 0 != pool->generation && 0 == memcmp(&pool->gpu_info.name, gpu, sizeof(*gpu));
        }
    }
    opal_mutex_unlock(&lock);
    return count;
}

static void disconnect(mca_coll_gpu_peer_t *peer, uint64_t alive)
{
    bool pinned = false;

    MCA_COLL_GPU_FOREACH_BIT (pool, peer->used_views) {
        pinned |= NULL != peer->views[pool].area;
        mca_coll_gpu_view_close(&peer->views[pool], has(alive, pool));
    }
    peer->used_views = 0;
    if (pinned) {
        mca_coll_gpu_unpin(&peer->process->area);
    }
}

void mca_coll_gpu_peer_free(mca_coll_gpu_peer_t *peer, uint64_t alive)
{
    disconnect(peer, alive);
    mca_coll_gpu_segment_detach(&peer->segment);
    free(peer);
}

void mca_coll_gpu_peers_disconnect(uint64_t alive)
{
    opal_mutex_lock(&lock);
    for (mca_coll_gpu_peer_t *peer = peers; NULL != peer; peer = peer->next) {
        disconnect(peer, alive);
    }
    opal_mutex_unlock(&lock);
}
