#include "node/claim.h"

#include "base/numbers.h"
#include "base/resume.h"

enum {
    LOST_VOTES_BEFORE_REQUEUE = 16
};

static atomic_bool claimed;
static _Atomic(mca_coll_gpu_claim_t *) first;
static opal_mutex_t queue_lock = OPAL_MUTEX_STATIC_INIT;

static bool precedes(const mca_coll_gpu_claim_t *a, const mca_coll_gpu_claim_t *b)
{
    return a->since != b->since ? a->since < b->since : a->identity < b->identity;
}

/* The claim that is, or would be, just ahead of this one in the queue. */
static mca_coll_gpu_claim_t *ahead_of(const mca_coll_gpu_claim_t *claim)
{
    mca_coll_gpu_claim_t *ahead = NULL;

    for (mca_coll_gpu_claim_t *each = first; NULL != each && precedes(each, claim);
         each = each->next) {
        ahead = each;
    }
    return ahead;
}

static void link_behind(mca_coll_gpu_claim_t *ahead, mca_coll_gpu_claim_t *claim)
{
    if (NULL != ahead) {
        ahead->next = claim;
    } else {
        first = claim;
    }
}

/* Each rank that did not get its lock has voted the time, so all find the same latest time. */
static void enqueue(mca_coll_gpu_claim_t *claim, const mca_coll_gpu_node_t *node)
{
    claim->identity = node->identity;
    claim->since = 0;
    for (int rank = 0; rank < node->board.size; ++rank) {
        claim->since = MAX(claim->since, mca_coll_gpu_vote_of(&node->board, rank));
    }
    opal_mutex_lock(&queue_lock);
    mca_coll_gpu_claim_t *ahead = ahead_of(claim);
    claim->next = NULL != ahead ? ahead->next : first;
    link_behind(ahead, claim);
    opal_mutex_unlock(&queue_lock);
}

static void dequeue(mca_coll_gpu_claim_t *claim)
{
    if (0 != claim->lost_votes) {
        opal_mutex_lock(&queue_lock);
        link_behind(ahead_of(claim), claim->next);
        opal_mutex_unlock(&queue_lock);
    }
}

static bool try_to_take(mca_coll_gpu_claim_t *claim)
{
    const mca_coll_gpu_claim_t *head = first;

    claim->taken = (NULL == head || claim == head)
                   && !atomic_exchange_explicit(&claimed, true, memory_order_acquire);
    return claim->taken;
}

/* A rank that votes again is holding its lock while it waits, so the others answer at once, whether
 * or not they have theirs. */
bool mca_coll_gpu_claim(mca_coll_gpu_claim_t *claim, mca_coll_gpu_node_t *node, bool exclusive)
{
    mca_coll_gpu_board_t *board = &node->board;

    RESUMABLE (claim->at) {
        AWAIT(try_to_take(claim) || !exclusive);
        for (claim->lost_votes = 0; !exclusive; ++claim->lost_votes) {
            AWAIT(mca_coll_gpu_vote(board, claim->taken ? 0 : 1 + (uint64_t) microseconds()));
            if (0 == board->tally) {
                break;
            }
            if (claim->taken) {
                mca_coll_gpu_release_claim();
            }
            if (OMPI_SUCCESS != board->error) {
                break;
            }
            if (0 == claim->lost_votes % LOST_VOTES_BEFORE_REQUEUE) {
                dequeue(claim);
                enqueue(claim, node);
            }
            AWAIT(try_to_take(claim) || 0 != mca_coll_gpu_board_early_voters(board));
        }
        dequeue(claim);
    }
    return DONE;
}

void mca_coll_gpu_release_claim(void)
{
    atomic_store_explicit(&claimed, false, memory_order_release);
}

bool mca_coll_gpu_try_claim(void)
{
    return try_to_take(&(mca_coll_gpu_claim_t){0});
}
