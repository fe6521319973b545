#include "node/sightings.h"

#include "base/compat.h"
#include "base/numbers.h"
#include "node/process.h"
#include "opal/class/opal_hash_table.h"

enum {
    SIGHTINGS = 2 * MCA_COLL_GPU_EXPORTS,
    FIRST_TABLE_SIZE = 256,
};

static mca_coll_gpu_sighting_t sightings[SIGHTINGS]; /* a ring, in which the oldest makes way */
static unsigned next;
static opal_hash_table_t *by_key;

/* The id of a run of virtual memory is unique only among runs of the same addresses. */
static uint64_t key_of(const mca_coll_gpu_memory_t *memory)
{
    return memory->is_virtual
               ? hash_in(hash_in(hash_in(1, (uintptr_t) memory->base), memory->size), memory->id)
                     | bit(63)
               : memory->id;
}

static bool open_table(void)
{
    if (NULL == by_key && NULL != (by_key = OBJ_NEW(opal_hash_table_t))
        && OPAL_SUCCESS != opal_hash_table_init(by_key, FIRST_TABLE_SIZE)) {
        mca_coll_gpu_sightings_close();
    }
    return NULL != by_key;
}

/* At most half of them have exports, so there is always one. */
static mca_coll_gpu_sighting_t *make_way(void)
{
    mca_coll_gpu_sighting_t *oldest;

    do {
        oldest = &sightings[next++ % SIGHTINGS];
    } while (0 != oldest->first_call && oldest->slot >= 0);
    if (0 != oldest->first_call) {
        opal_hash_table_remove_value_uint64(by_key, oldest->key);
    }
    return oldest;
}

mca_coll_gpu_sighting_t *mca_coll_gpu_sight(const mca_coll_gpu_memory_t *memory, uint64_t call)
{
    const uint64_t key = key_of(memory);
    void *found = NULL;

    if (!open_table() || OPAL_SUCCESS == opal_hash_table_get_value_uint64(by_key, key, &found)) {
        return found;
    }
    mca_coll_gpu_sighting_t *sighting = make_way();

    *sighting = (mca_coll_gpu_sighting_t){key, call, .slot = -1};
    return OPAL_SUCCESS == opal_hash_table_set_value_uint64(by_key, key, sighting) ? sighting
                                                                                   : NULL;
}

void mca_coll_gpu_sightings_close(void)
{
    if (NULL != by_key) {
        OBJ_RELEASE(by_key);
    }
    by_key = NULL;
}
