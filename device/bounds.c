#include "device/bounds.h"

#include "device/host_memory.h"

/* A datatype that spans this much was made from absolute addresses. */
static const size_t FAR_APART = (size_t) 4 << 30;

static bool holds(const mca_coll_gpu_memory_t *memory, const char *at)
{
    return (uintptr_t) at - (uintptr_t) memory->base < memory->size;
}

/* Whether the bytes up to `end` go on from *memory without a hole. Only pieces of virtual memory
 * make one range: other allocations are adjacent by chance. If so, *memory becomes their run. */
static bool reaches(mca_coll_gpu_memory_t *memory, const char *end)
{
    mca_coll_gpu_memory_t piece = *memory;
    uint64_t id = memory->id;

    /* The runtime gives no extent for memory that it did not allocate. */
    if (0 == memory->size || holds(memory, end - 1)) {
        return true;
    }
    while (0 != piece.size && !holds(&piece, end - 1)) {
        if (!piece.is_virtual) {
            return false;
        }
        mca_coll_gpu_locate(piece.base + piece.size, &piece);
        if (memory->context != piece.context) {
            return false;
        }
        id += piece.id;
    }
    if (0 != piece.size) {
        memory->size = piece.base + piece.size - memory->base;
        memory->id = id;
    }
    return true;
}

static void locate_run(const char *at, mca_coll_gpu_memory_t *memory)
{
    if (mca_coll_gpu_are_plain_host(at, at)) {
        *memory = (mca_coll_gpu_memory_t){0};
    } else if (!holds(memory, at)) {
        mca_coll_gpu_locate(at, memory);
    }
}

/* The CPU can reach managed memory, so a datatype over that and host memory is a host buffer. */
static void check_runs(mca_coll_gpu_buffer_t *buffer)
{
    mca_coll_gpu_memory_t memory = buffer->memory;
    bool on_one_gpu = true, for_cpu = true;
    mca_coll_gpu_cursor_t cursor;
    char *at = NULL;

    mca_coll_gpu_cursor_open(&cursor, buffer);
    for (size_t bytes; 0 != (bytes = mca_coll_gpu_cursor_take(&cursor, SIZE_MAX, &at));) {
        locate_run(at, &memory);
        const bool whole = reaches(&memory, at + bytes);

        on_one_gpu &= whole && buffer->memory.context == memory.context;
        for_cpu &= whole && (0 == memory.context || memory.managed || memory.unknown);
    }
    mca_coll_gpu_cursor_close(&cursor);
    buffer->bad = !on_one_gpu && !for_cpu;
    if (!on_one_gpu && for_cpu) {
        buffer->memory = (mca_coll_gpu_memory_t){0};
    }
}

/* Going through the runs costs as much as packing them, so a host buffer is spared that unless
 * something hints at other memory. */
static bool may_leave_host(const mca_coll_gpu_buffer_t *buffer)
{
    mca_coll_gpu_memory_t last = {0};

    if (buffer->dense || !mca_coll_gpu_runtime_started()) {
        return false;
    }
    locate_run(buffer->end - 1, &last);
    return 0 != last.context || MPI_BOTTOM == buffer->base
           || (uintptr_t) buffer->end - (uintptr_t) buffer->first >= FAR_APART;
}

void mca_coll_gpu_check_bounds(mca_coll_gpu_buffer_t *buffer)
{
    buffer->bad = false;
    if (mca_coll_gpu_on_device(buffer) ? !reaches(&buffer->memory, buffer->end)
                                       : may_leave_host(buffer)) {
        check_runs(buffer);
    }
}
