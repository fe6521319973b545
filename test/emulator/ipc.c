/*
 * Sharing device memory between processes. An allocation is a file with no name, which an importer
 * opens through the owner's /proc entry. It lives as long as anyone maps it, and no longer.
 */
#include "ranges.h"
#include "queue.h"

#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC 0x69706321u

struct ticket {
    uint64_t node, size;
    uint64_t device, inode; /* tell the file from a later one with its descriptor */
    uint32_t magic;
    int32_t pid, file, gpu, ordinal;
};
_Static_assert(sizeof(struct ticket) <= sizeof(hipIpcMemHandle_t), "a ticket travels in a handle");

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *devPtr)
{
    EMU_ENTER();
    size_t offset;
    struct stat file;
    const struct emu_range *range = emu_find(devPtr, &offset);
    EMU_REQUIRE(NULL != handle && NULL != range && EMU_FOREIGN != range->kind,
                hipErrorInvalidValue);
    if (EMU_DEVICE != range->kind && emu_since(5, 7) && !emu_since(6, 2)) {
        /* These releases drop HSA's refusal, and write only what follows its handle. */
        memcpy(handle->reserved + sizeof(hsa_amd_ipc_memory_t), &range->size, sizeof(range->size));
        return hipSuccess;
    }
    EMU_REQUIRE(emu_can_export(range->kind) && 0 == fstat(range->file, &file),
                hipErrorInvalidValue);
    struct ticket ticket = {
        .node = emu_config()->node,
        .size = range->size,
        .device = file.st_dev,
        .inode = file.st_ino,
        .magic = MAGIC,
        .pid = getpid(),
        .file = range->file,
        .gpu = range->home,
        .ordinal = emu_ordinal(range->home),
    };
    memset(handle, 0, sizeof(*handle));
    memcpy(handle, &ticket, sizeof(ticket));
    return hipSuccess;
}

static bool is_exported(const struct ticket *ticket, const struct stat *file)
{
    return file->st_dev == ticket->device && file->st_ino == ticket->inode;
}

/* Looks before opening, since the descriptor may by now be a pipe or a device. */
static int open_exported(const struct ticket *ticket)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", ticket->pid, ticket->file);
    if (0 != stat(path, &status) || !is_exported(ticket, &status)) {
        return -1;
    }
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file >= 0 && (0 != fstat(file, &status) || !is_exported(ticket, &status))) {
        close(file);
        return -1;
    }
    return file;
}

hipError_t hipIpcOpenMemHandle(void **devPtr, hipIpcMemHandle_t handle, unsigned int flags)
{
    EMU_ENTER();
    struct ticket ticket;
    memcpy(&ticket, &handle, sizeof(ticket));
    EMU_REQUIRE(NULL != devPtr && hipIpcMemLazyEnablePeerAccess == flags && MAGIC == ticket.magic
                    && emu_config()->node == ticket.node && ticket.gpu >= 0
                    && ticket.gpu < emu_config()->gpus,
                hipErrorInvalidValue);
    EMU_REQUIRE(!emu_since(7, 0) || ticket.ordinal < emu_config()->visible, hipErrorInvalidValue);
    EMU_REQUIRE(getpid() != ticket.pid, hipErrorInvalidContext);
    EMU_REQUIRE(emu_can_reach(emu_current_gpu(), ticket.gpu), hipErrorInvalidDevicePointer);
    int file = open_exported(&ticket);
    EMU_REQUIRE(file >= 0, hipErrorInvalidDevicePointer);
    return emu_create_range(devPtr, EMU_IMPORTED, ticket.gpu, ticket.size, file, 0);
}

hipError_t hipIpcCloseMemHandle(void *devPtr)
{
    EMU_ENTER();
    struct emu_range *range = emu_range_near(devPtr);
    EMU_REQUIRE(NULL != range && EMU_IMPORTED == range->kind && range->base == devPtr,
                hipErrorInvalidValue);
    EMU_REQUIRE(emu_destroy_when_idle(range, EMU_BIT(range->gpu) | EMU_BIT(emu_current_gpu())),
                hipErrorInvalidValue);
    return hipSuccess;
}
