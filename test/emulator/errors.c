/*
 * The outcome of a call: initialisation, the last error, and the emulator's own messages.
 */
#include "runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static atomic_bool initialised;
static _Thread_local hipError_t last_error;

#define NAMED(error) error, #error
static const struct description {
    hipError_t error;
    const char *name, *text;
} descriptions[] = {
    {NAMED(hipSuccess), "no error"},
    {NAMED(hipErrorInvalidValue), "invalid argument"},
    {NAMED(hipErrorOutOfMemory), "out of memory"},
    {NAMED(hipErrorInvalidConfiguration), "invalid configuration argument"},
    {NAMED(hipErrorInvalidPitchValue), "invalid pitch argument"},
    {NAMED(hipErrorInvalidDevicePointer), "invalid device pointer"},
    {NAMED(hipErrorInvalidMemcpyDirection), "invalid copy direction for memcpy"},
    {NAMED(hipErrorInvalidDeviceFunction), "invalid device function"},
    {NAMED(hipErrorNoDevice), "no ROCm-capable device is detected"},
    {NAMED(hipErrorInvalidDevice), "invalid device ordinal"},
    {NAMED(hipErrorInvalidContext), "invalid device context"},
    {NAMED(hipErrorPeerAccessUnsupported), "peer access is not supported between these devices"},
    {NAMED(hipErrorInvalidHandle), "invalid resource handle"},
    {NAMED(hipErrorNotFound), "not found"},
    {NAMED(hipErrorNotReady), "device not ready"},
    {NAMED(hipErrorPeerAccessAlreadyEnabled), "peer access is already enabled"},
    {NAMED(hipErrorPeerAccessNotEnabled), "peer access has not been enabled"},
    {NAMED(hipErrorHostMemoryAlreadyRegistered), "part of the memory range is already mapped"},
    {NAMED(hipErrorHostMemoryNotRegistered), "pointer is not in a registered memory region"},
    {NAMED(hipErrorNotSupported), "operation not supported"},
    {NAMED(hipErrorAlreadyMapped), "resource already mapped"},
    {NAMED(hipErrorStreamCaptureUnsupported), "operation not permitted when stream is capturing"},
    {NAMED(hipErrorStreamCaptureInvalidated), "operation failed due to an error during capture"},
    {NAMED(hipErrorStreamCaptureImplicit), "operation would depend on a capturing blocking stream"},
    {NAMED(hipErrorUnknown), "unknown error"},
};

static const struct description *describe(hipError_t error)
{
    const struct description *row = descriptions;
    while (row->error != error && hipErrorUnknown != row->error) {
        row++;
    }
    return row;
}

const char *hipGetErrorName(hipError_t hip_error)
{
    return describe(hip_error)->name;
}

const char *hipGetErrorString(hipError_t hipError)
{
    return describe(hipError)->text;
}

bool emu_initialised(void)
{
    return initialised;
}

hipError_t emu_error(hipError_t error)
{
    if (hipErrorNotReady != error || !emu_since(7, 0)) {
        last_error = error;
    }
    return error;
}

hipError_t emu_enter(struct emu_function *function)
{
    initialised = true;
    if (!emu_since(7, 0)) {
        last_error = hipSuccess;
    }
    if (emu_count(function)) {
        bool allocates = strstr(function->name, "Malloc") || strstr(function->name, "MemCreate")
                         || strstr(function->name, "HostAlloc")
                         || strstr(function->name, "HostRegister");
        return allocates ? hipErrorOutOfMemory : hipErrorUnknown;
    }
    if (emu_breaks_capture(function->name)) {
        return hipErrorStreamCaptureUnsupported;
    }
    return emu_config()->visible > 0 ? hipSuccess : hipErrorNoDevice;
}

static hipError_t read_last_error(struct emu_function *function)
{
    initialised = true;
    return emu_count(function) ? hipErrorUnknown : last_error;
}

hipError_t hipPeekAtLastError(void)
{
    static struct emu_function function = {.name = __func__};
    return read_last_error(&function);
}

hipError_t hipGetLastError(void)
{
    static struct emu_function function = {.name = __func__};
    hipError_t error = read_last_error(&function);
    last_error = hipSuccess;
    return error;
}

void emu_warn(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    fprintf(stderr, "emulator (rank %s, pid %d): %s\n", NULL == rank ? "-" : rank, getpid(), text);
}

void *emu_new(size_t size)
{
    void *record = calloc(1, size);
    if (NULL == record) {
        EMU_ABORT("the host is out of memory");
    }
    return record;
}
