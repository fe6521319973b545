#include "node/view.h"

#include "base/array.h"
#include "base/messages.h"
#include "device/resident.h"

#include <stdlib.h>
#include <string.h>

static void disconnect(mca_coll_gpu_connection_t *connection, bool alive)
{
    if (NULL != connection->staging && alive) {
        mca_coll_gpu_unimport(connection->staging);
    }
    *connection = (mca_coll_gpu_connection_t){0};
}

const mca_coll_gpu_connection_t *mca_coll_gpu_view_connect(mca_coll_gpu_view_t *view,
                                                           const mca_coll_gpu_gpu_id_t *our_gpu,
                                                           uint32_t generation)
{
    const mca_coll_gpu_pool_info_t *pool =
        &view->process->pools[mca_coll_gpu_pool_index(generation)];
    mca_coll_gpu_connection_t *connection = &view->connections[mca_coll_gpu_pool_index(generation)];

    if (connection->generation == generation) {
        return connection;
    }
    /* The new staging memory may have the address of anything that the peer has freed. */
    for (int i = 0; i < MCA_COLL_GPU_MAX_POOLS; ++i) {
        if (view->connections[i].generation != view->process->pools[i].generation) {
            disconnect(&view->connections[i], true);
        }
    }
    mca_coll_gpu_view_close_retired(view);
    connection->generation = generation;
    connection->link = mca_coll_gpu_link_between(our_gpu, &pool->gpu_info.name);
    connection->rc = pool->has_staging && MCA_COLL_GPU_LINK_HOST != connection->link.kind
                         ? mca_coll_gpu_import(&pool->staging, &connection->staging)
                         : OMPI_ERR_UNREACH;
    return connection;
}

int mca_coll_gpu_view_pin_area(mca_coll_gpu_view_t *view)
{
    return NULL != view->area
               ? OMPI_SUCCESS
               : mca_coll_gpu_pin(&view->process->area, sizeof(view->process->area), &view->area);
}

static void close_import(mca_coll_gpu_import_t *import, bool alive)
{
    if (NULL != import->pieces.base) {
        mca_coll_gpu_virtual_close(&import->pieces);
    } else if (NULL != import->base && alive) {
        mca_coll_gpu_unimport(import->base);
    }
    *import = (mca_coll_gpu_import_t){0};
}

static void note_mapped(mca_coll_gpu_import_t *import, const mca_coll_gpu_export_ref_t *ref)
{
    import->serial = ref->serial;
    MCA_COLL_GPU_TRACE(2, "mapped a peer's allocation at %p", (void *) import->base);
}

int mca_coll_gpu_view_map(mca_coll_gpu_view_t *view, const mca_coll_gpu_export_ref_t *ref)
{
    const mca_coll_gpu_export_handle_t *handle = &view->process->handles[ref->slot];

    if (!mca_coll_gpu_array_reach(&view->imports, &view->import_count, sizeof(*view->imports),
                                  ref->slot)) {
        return mca_coll_gpu_fail("out of host memory");
    }
    mca_coll_gpu_import_t *import = &view->imports[ref->slot];

    /* The new allocation may have the address of an old one, which must be closed first. */
    mca_coll_gpu_view_close_retired(view);
    close_import(import, true);
    if (ref->is_virtual) {
        return mca_coll_gpu_virtual_open(&import->pieces, handle->virtual_bytes);
    }
    const int rc = mca_coll_gpu_import(&handle->ipc, &import->base);

    if (OMPI_SUCCESS == rc) {
        note_mapped(import, ref);
    }
    return rc;
}

int mca_coll_gpu_view_map_piece(mca_coll_gpu_view_t *view, const mca_coll_gpu_export_ref_t *ref,
                                int file, size_t bytes)
{
    mca_coll_gpu_import_t *import = &view->imports[ref->slot];
    const int rc = mca_coll_gpu_virtual_append(&import->pieces, file, bytes);

    if (OMPI_SUCCESS == rc && import->pieces.mapped_bytes == import->pieces.bytes) {
        import->base = import->pieces.base;
        note_mapped(import, ref);
    }
    return rc;
}

void mca_coll_gpu_view_unmap(mca_coll_gpu_view_t *view, int slot)
{
    if (slot < view->import_count) {
        close_import(&view->imports[slot], true);
    }
}

void mca_coll_gpu_view_close_retired(mca_coll_gpu_view_t *view)
{
    const unsigned retirements = view->process->retirements;

    if (retirements == view->retirements) {
        return;
    }
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(view->context);

    for (int slot = 0; slot < view->import_count && !guard.failed; ++slot) {
        if (0 != view->imports[slot].serial
            && view->imports[slot].serial != view->process->serials[slot]) {
            close_import(&view->imports[slot], true);
        }
    }
    view->retirements = guard.failed ? view->retirements : retirements;
    mca_coll_gpu_pop_context(guard);
}

void mca_coll_gpu_view_close_overdue(mca_coll_gpu_view_t *view)
{
    const bool overdue = (int) (view->noticed_retirements - view->retirements) > 0;

    view->noticed_retirements = view->process->retirements;
    if (overdue) {
        mca_coll_gpu_view_close_retired(view);
    }
}

void mca_coll_gpu_view_close(mca_coll_gpu_view_t *view, bool alive)
{
    const mca_coll_gpu_context_guard_t guard = mca_coll_gpu_push_context(alive ? view->context : 0);

    for (int slot = 0; slot < view->import_count; ++slot) {
        close_import(&view->imports[slot], alive);
    }
    for (int i = 0; i < MCA_COLL_GPU_MAX_POOLS; ++i) {
        disconnect(&view->connections[i], alive);
    }
    mca_coll_gpu_pop_context(guard);
    free(view->imports);
    *view = (mca_coll_gpu_view_t){0};
}
