/*
 * Copies and fills. Each is checked when it is called, and again when its turn comes.
 */
#include "ranges.h"
#include "queue.h"

#define PAGEABLE (-1)

/* Rows of width bytes. With no source it fills them with the first pattern_size bytes of pattern.
 */
struct transfer {
    void *to;
    const void *from;
    size_t to_pitch, from_pitch, width, height;
    uint32_t pattern;
    size_t pattern_size;
};

/* One side of a transfer. */
struct side {
    char *bytes; /* NULL if it is out of bounds */
    int home;    /* a GPU, EMU_HOST or PAGEABLE */
};

_Atomic uint64_t emu_copied[EMU_HOST + 1][EMU_HOST + 1];

static struct side locate(const struct transfer *transfer, const void *at, size_t pitch, bool touch)
{
    size_t offset, size = 0;
    struct side side = {NULL, PAGEABLE};
    const struct emu_range *range = emu_find(at, &offset);
    if (!__builtin_mul_overflow(transfer->height - 1, pitch, &size)
        && !__builtin_add_overflow(size, transfer->width, &size)) {
        if (NULL != range) {
            side = (struct side){emu_span(range, offset, size, touch), range->home};
        } else if (!emu_in_arena(at)) {
            side.bytes = (char *) at;
        }
    }
    if (NULL == side.bytes && NULL != range) {
        emu_warn("a copy or fill of %zu bytes at offset %zu is out of bounds: the allocation at %p "
                 "has %zu bytes",
                 size, offset, (void *) range->base, range->size);
    } else if (NULL == side.bytes) {
        emu_warn("a copy or fill of %zu bytes at %p is in freed or unmapped memory", size, at);
    }
    return side;
}

static void tally(int from, int to, size_t bytes)
{
    from = PAGEABLE == from ? EMU_HOST : from;
    to = PAGEABLE == to ? EMU_HOST : to;
    if (EMU_HOST != from && EMU_HOST != to && !emu_can_reach(from, to)) {
        emu_copied[from][EMU_HOST] += bytes;
        from = EMU_HOST;
    }
    emu_copied[from][to] += bytes;
}

static void run(void *argument)
{
    const struct transfer *transfer = argument;
    bool fills = 0 != transfer->pattern_size;
    struct side to = locate(transfer, transfer->to, transfer->to_pitch, true);
    struct side from = fills ? to : locate(transfer, transfer->from, transfer->from_pitch, true);
    if (NULL == to.bytes || NULL == from.bytes) {
        EMU_ABORT("memory was freed while a copy or fill of it was queued");
    }
    for (size_t y = 0; y < transfer->height; y++) {
        char *row = to.bytes + y * transfer->to_pitch;
        if (!fills) {
            memmove(row, from.bytes + y * transfer->from_pitch, transfer->width);
        } else if (1 == transfer->pattern_size) {
            memset(row, (int) transfer->pattern, transfer->width);
        } else {
            for (size_t x = 0; x < transfer->width; x += transfer->pattern_size) {
                memcpy(row + x, &transfer->pattern, transfer->pattern_size);
            }
        }
    }
    if (!fills) {
        tally(from.home, to.home, transfer->width * transfer->height);
    }
}

/* As on hardware, a blocking call returns early if only device memory is involved, and an
 * asynchronous one waits if pageable memory is. */
static hipError_t start(struct transfer transfer, hipMemcpyKind kind, hipStream_t stream,
                        bool blocking)
{
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE((unsigned) kind <= hipMemcpyDefault, hipErrorInvalidMemcpyDirection);
    if (0 == transfer.width || 0 == transfer.height) {
        return hipSuccess;
    }
    bool fills = 0 != transfer.pattern_size;
    EMU_REQUIRE(NULL != transfer.to && (fills || NULL != transfer.from), hipErrorInvalidValue);
    EMU_REQUIRE(transfer.width <= transfer.to_pitch && transfer.width <= transfer.from_pitch,
                hipErrorInvalidPitchValue);
    struct side to = locate(&transfer, transfer.to, transfer.to_pitch, false);
    struct side from = fills ? to : locate(&transfer, transfer.from, transfer.from_pitch, false);
    EMU_REQUIRE(NULL != to.bytes && NULL != from.bytes, hipErrorInvalidValue);
    EMU_REQUIRE(PAGEABLE != to.home || PAGEABLE != from.home || hipMemcpyHostToHost == kind
                    || hipMemcpyDefault == kind,
                hipErrorInvalidValue);
    if (PAGEABLE == to.home || PAGEABLE == from.home
        || (blocking && (EMU_HOST == to.home || EMU_HOST == from.home))) {
        emu_await_turn(stream);
        run(&transfer);
    } else {
        emu_submit(stream, run, &transfer, sizeof(transfer));
    }
    return hipSuccess;
}

static struct transfer copy(void *to, const void *from, size_t size)
{
    return (struct transfer){to, from, size, size, size, 1, 0, 0};
}

static hipError_t fill(void *to, size_t pitch, size_t width, size_t height, int pattern,
                       size_t pattern_size, hipStream_t stream, bool blocking)
{
    struct transfer transfer = {to, NULL, pitch, pitch, width, height, pattern, pattern_size};
    return start(transfer, hipMemcpyDeviceToDevice, stream, blocking);
}

#if HIP_VERSION_MAJOR >= 7
typedef const void *host_source;
#else
typedef void *host_source;
#endif

hipError_t hipMemcpy(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind)
{
    EMU_ENTER();
    return start(copy(dst, src, sizeBytes), kind, NULL, true);
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    EMU_ENTER();
    return start(copy(dst, src, sizeBytes), kind, stream, false);
}

hipError_t hipMemcpyWithStream(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                               hipStream_t stream)
{
    EMU_ENTER();
    EMU_TRY(start(copy(dst, src, sizeBytes), kind, stream, true));
    EMU_TRY(emu_resolve(&stream));
    emu_await_turn(stream);
    return hipSuccess;
}

#define DIRECTED_COPIES(name, source, kind)                                                        \
    hipError_t name(void *dst, source src, size_t sizeBytes)                                       \
    {                                                                                              \
        EMU_ENTER();                                                                               \
        return start(copy(dst, src, sizeBytes), kind, NULL, true);                                 \
    }                                                                                              \
    hipError_t name##Async(void *dst, source src, size_t sizeBytes, hipStream_t stream)            \
    {                                                                                              \
        EMU_ENTER();                                                                               \
        return start(copy(dst, src, sizeBytes), kind, stream, false);                              \
    }

DIRECTED_COPIES(hipMemcpyHtoD, host_source, hipMemcpyHostToDevice)
DIRECTED_COPIES(hipMemcpyDtoH, hipDeviceptr_t, hipMemcpyDeviceToHost)
DIRECTED_COPIES(hipMemcpyDtoD, hipDeviceptr_t, hipMemcpyDeviceToDevice)

hipError_t hipMemcpyPeer(void *dst, int dstDeviceId, const void *src, int srcDeviceId,
                         size_t sizeBytes)
{
    EMU_ENTER();
    int to = emu_physical_gpu(dstDeviceId), from = emu_physical_gpu(srcDeviceId);
    EMU_REQUIRE(to >= 0 && from >= 0, hipErrorInvalidDevice);
    /* It is ordered against the work of both devices. */
    uint64_t involved = EMU_BIT(to) | EMU_BIT(from) | EMU_BIT(emu_current_gpu());
    emu_drain(involved);
    EMU_TRY(start(copy(dst, src, sizeBytes), hipMemcpyDeviceToDevice, NULL, true));
    emu_drain(involved);
    return hipSuccess;
}

hipError_t hipMemcpyPeerAsync(void *dst, int dstDeviceId, const void *src, int srcDevice,
                              size_t sizeBytes, hipStream_t stream)
{
    EMU_ENTER();
    EMU_REQUIRE(emu_physical_gpu(dstDeviceId) >= 0 && emu_physical_gpu(srcDevice) >= 0,
                hipErrorInvalidDevice);
    return start(copy(dst, src, sizeBytes), hipMemcpyDeviceToDevice, stream, false);
}

hipError_t hipMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                       size_t height, hipMemcpyKind kind)
{
    EMU_ENTER();
    return start((struct transfer){dst, src, dpitch, spitch, width, height, 0, 0}, kind, NULL,
                 true);
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream)
{
    EMU_ENTER();
    return start((struct transfer){dst, src, dpitch, spitch, width, height, 0, 0}, kind, stream,
                 false);
}

hipError_t hipMemset(void *dst, int value, size_t sizeBytes)
{
    EMU_ENTER();
    return fill(dst, sizeBytes, sizeBytes, 1, value, 1, NULL, true);
}

hipError_t hipMemsetAsync(void *dst, int value, size_t sizeBytes, hipStream_t stream)
{
    EMU_ENTER();
    return fill(dst, sizeBytes, sizeBytes, 1, value, 1, stream, false);
}

hipError_t hipMemset2D(void *dst, size_t pitch, int value, size_t width, size_t height)
{
    EMU_ENTER();
    return fill(dst, pitch, width, height, value, 1, NULL, true);
}

hipError_t hipMemset2DAsync(void *dst, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream)
{
    EMU_ENTER();
    return fill(dst, pitch, width, height, value, 1, stream, false);
}

/* HIP's header names the first parameter of one of these differently. */
#define TYPED_FILLS(name, type, async_dest)                                                        \
    hipError_t name(hipDeviceptr_t dest, type value, size_t count)                                 \
    {                                                                                              \
        EMU_ENTER();                                                                               \
        size_t size = count * sizeof(value);                                                       \
        return fill(dest, size, size, 1, value, sizeof(value), NULL, true);                        \
    }                                                                                              \
    hipError_t name##Async(hipDeviceptr_t async_dest, type value, size_t count,                    \
                           hipStream_t stream)                                                     \
    {                                                                                              \
        EMU_ENTER();                                                                               \
        size_t size = count * sizeof(value);                                                       \
        return fill(async_dest, size, size, 1, value, sizeof(value), stream, false);               \
    }

TYPED_FILLS(hipMemsetD8, unsigned char, dest)
TYPED_FILLS(hipMemsetD16, unsigned short, dest)
TYPED_FILLS(hipMemsetD32, int, dst)
