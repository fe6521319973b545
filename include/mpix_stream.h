/*
 * MPICH's interface for GPU streams, over coll/gpu's info key. It needs no library of its own.
 *
 * Without the component, each call synchronises its stream and then makes the plain MPI call. The
 * point-to-point calls always do that, so on device memory they need a GPU-aware Open MPI.
 */
#ifndef MPIX_STREAM_H
#define MPIX_STREAM_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct coll_gpu_stream {
    int (*synchronize)(void *handle); /* NULL if it is no GPU's stream */
    void *handle;
} * MPIX_Stream;

#define MPIX_STREAM_NULL ((MPIX_Stream) NULL)

/* The names with this prefix are no part of the interface. */

#define COLL_GPU_STREAM_KEY "coll_gpu_stream"

/* Whichever runtime the program is linked with. */
int coll_gpu_cuda_synchronize(void *) __asm__("cudaStreamSynchronize") __attribute__((weak));
int coll_gpu_hip_synchronize(void *) __asm__("hipStreamSynchronize") __attribute__((weak));

/* The attribute of a communicator that has a stream. Weak, so that all files share one key. */
typedef struct {
    MPIX_Stream stream;
    int enqueues; /* the component has honoured the info key */
} coll_gpu_stream_attribute;

extern int coll_gpu_stream_keyval;
__attribute__((weak)) int coll_gpu_stream_keyval = MPI_KEYVAL_INVALID;

static inline int coll_gpu_stream_error(MPI_Comm comm, int code, const char *cause)
{
    fprintf(stderr, "mpix_stream.h: %s\n", cause);
    MPI_Comm_call_errhandler(comm, code);
    return code;
}

static inline int coll_gpu_free_attribute(MPI_Comm comm, int keyval, void *attribute, void *extra)
{
    (void) comm, (void) keyval, (void) extra;
    free(attribute);
    return MPI_SUCCESS;
}

static inline int coll_gpu_stream_key(void)
{
    int none = MPI_KEYVAL_INVALID, created;

    if (MPI_KEYVAL_INVALID == __atomic_load_n(&coll_gpu_stream_keyval, __ATOMIC_ACQUIRE)) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, coll_gpu_free_attribute, &created, NULL);
        if (!__atomic_compare_exchange_n(&coll_gpu_stream_keyval, &none, created, 0,
                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            MPI_Comm_free_keyval(&created);
        }
    }
    return coll_gpu_stream_keyval;
}

/* NULL if the communicator has no stream. */
static inline const coll_gpu_stream_attribute *coll_gpu_attribute_of(MPI_Comm comm)
{
    void *attribute = NULL;
    int found = 0;

    MPI_Comm_get_attr(comm, coll_gpu_stream_key(), &attribute, &found);
    return found ? (const coll_gpu_stream_attribute *) attribute : NULL;
}

/* Puts the next call behind the stream's work. */
static inline int coll_gpu_order(MPI_Comm comm, int is_collective)
{
    const coll_gpu_stream_attribute *attribute = coll_gpu_attribute_of(comm);

    if (NULL == attribute || NULL == attribute->stream->synchronize) {
        return coll_gpu_stream_error(comm, MPI_ERR_COMM, "the communicator has no GPU stream");
    }
    if ((is_collective && attribute->enqueues)
        || 0 == attribute->stream->synchronize(attribute->stream->handle)) {
        return MPI_SUCCESS;
    }
    return coll_gpu_stream_error(
        comm, MPI_ERR_OTHER,
        "the stream has failed, or is being captured and this call has to wait for it");
}

/* `value` has room for MPI_MAX_INFO_VAL characters. Returns whether there is such a key. */
static inline int coll_gpu_info_get(MPI_Info info, const char *key, char *value)
{
    int length = MPI_MAX_INFO_VAL, found = 0;

#if OMPI_MAJOR_VERSION < 5
    MPI_Info_get(info, key, length, value, &found);
#else
    MPI_Info_get_string(info, key, &length, value, &found);
#endif
    return found;
}

static inline int coll_gpu_shows_stream(MPI_Comm comm)
{
    char value[MPI_MAX_INFO_VAL + 1];
    MPI_Info used;

    MPI_Comm_get_info(comm, &used);
    const int found = coll_gpu_info_get(used, COLL_GPU_STREAM_KEY, value);
    MPI_Info_free(&used);
    return found;
}

/* Open MPI 4.1 shows every key that a communicator was made with. It drops one that no component
 * has taken only when that is set again. */
static inline int coll_gpu_is_honoured(MPI_Comm comm, MPI_Info given)
{
    MPI_Comm_set_info(comm, given);
    return coll_gpu_shows_stream(comm);
}

/* The interface. */

/* Stores the bytes of a value, each as two hexadecimal digits. */
static inline int MPIX_Info_set_hex(MPI_Info info, const char *key, const void *value,
                                    int value_size)
{
    char text[MPI_MAX_INFO_VAL + 1] = "";

    if (value_size < 0 || value_size > MPI_MAX_INFO_VAL / 2) {
        return coll_gpu_stream_error(MPI_COMM_WORLD, MPI_ERR_INFO_VALUE,
                                     "the value's size does not fit an info value");
    }
    for (int i = 0; i < value_size; ++i) {
        snprintf(&text[(size_t) i * 2], 3, "%02x", ((const unsigned char *) value)[i]);
    }
    return MPI_Info_set(info, key, text);
}

/* For a GPU's stream, the key "type" is "cudaStream_t" or "hipStream_t", and "value" is the stream
 * as MPIX_Info_set_hex stores it. */
static inline int MPIX_Stream_create(MPI_Info info, MPIX_Stream *stream)
{
    char type[MPI_MAX_INFO_VAL + 1] = "", text[MPI_MAX_INFO_VAL + 1] = "";
    struct coll_gpu_stream made = {NULL, NULL};
    if (MPI_INFO_NULL != info && coll_gpu_info_get(info, "type", type)) {
        coll_gpu_info_get(info, "value", text);
        made.synchronize = 0 == strcmp(type, "cudaStream_t")  ? coll_gpu_cuda_synchronize
                           : 0 == strcmp(type, "hipStream_t") ? coll_gpu_hip_synchronize
                                                              : NULL;
        if (NULL == made.synchronize) {
            return coll_gpu_stream_error(MPI_COMM_WORLD, MPI_ERR_INFO_VALUE,
                                         "\"type\" must be cudaStream_t or hipStream_t, whichever "
                                         "the program is linked with");
        }
        if (2 * sizeof(made.handle) != strlen(text)
            || strlen(text) != strspn(text, "0123456789abcdefABCDEF")) {
            return coll_gpu_stream_error(
                MPI_COMM_WORLD, MPI_ERR_INFO_VALUE,
                "\"value\" must be a stream, as MPIX_Info_set_hex stores it");
        }
        for (size_t i = 0; i < sizeof(made.handle); ++i) {
            const char digits[] = {text[2 * i], text[2 * i + 1], '\0'};

            ((unsigned char *) &made.handle)[i] = (unsigned char) strtoul(digits, NULL, 16);
        }
    }
    if (NULL == (*stream = (MPIX_Stream) malloc(sizeof(made)))) {
        return coll_gpu_stream_error(MPI_COMM_WORLD, MPI_ERR_NO_MEM, "out of host memory");
    }
    **stream = made;
    return MPI_SUCCESS;
}

/* Once its communicators have been freed. */
static inline int MPIX_Stream_free(MPIX_Stream *stream)
{
    free(*stream);
    *stream = MPIX_STREAM_NULL;
    return MPI_SUCCESS;
}

/* All ranks give a GPU's stream, or none does. */
static inline int MPIX_Stream_comm_create(MPI_Comm comm, MPIX_Stream stream, MPI_Comm *newcomm)
{
    const int on_gpu = MPIX_STREAM_NULL != stream && NULL != stream->synchronize;
    char handle[32];
    MPI_Info info;

    MPI_Info_create(&info);
    if (on_gpu) {
        snprintf(handle, sizeof(handle), "%p", stream->handle);
        MPI_Info_set(info, COLL_GPU_STREAM_KEY, handle);
    }
    int code = MPI_Comm_dup_with_info(comm, info, newcomm);

    if (MPI_SUCCESS == code && MPIX_STREAM_NULL != stream) {
        coll_gpu_stream_attribute *attribute =
            (coll_gpu_stream_attribute *) malloc(sizeof(*attribute));

        if (NULL == attribute) {
            code = coll_gpu_stream_error(comm, MPI_ERR_NO_MEM, "out of host memory");
        } else {
            attribute->stream = stream;
            attribute->enqueues = on_gpu && coll_gpu_is_honoured(*newcomm, info);
            code = MPI_Comm_set_attr(*newcomm, coll_gpu_stream_key(), attribute);
        }
    }
    MPI_Info_free(&info);
    return code;
}

static inline int MPIX_Comm_get_stream(MPI_Comm comm, int index, MPIX_Stream *stream)
{
    const coll_gpu_stream_attribute *attribute = coll_gpu_attribute_of(comm);

    *stream = NULL != attribute && 0 == index ? attribute->stream : MPIX_STREAM_NULL;
    return MPI_SUCCESS;
}

static inline int MPIX_Stream_progress(MPIX_Stream stream)
{
    int found;

    (void) stream;
    return MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

static inline int MPIX_Allreduce_enqueue(const void *send, void *receive, int count,
                                         MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    const int code = coll_gpu_order(comm, 1);

    return MPI_SUCCESS == code ? MPI_Allreduce(send, receive, count, type, op, comm) : code;
}

static inline int MPIX_Send_enqueue(const void *buffer, int count, MPI_Datatype type, int to,
                                    int tag, MPI_Comm comm)
{
    const int code = coll_gpu_order(comm, 0);

    return MPI_SUCCESS == code ? MPI_Send(buffer, count, type, to, tag, comm) : code;
}

static inline int MPIX_Recv_enqueue(void *buffer, int count, MPI_Datatype type, int from, int tag,
                                    MPI_Comm comm, MPI_Status *status)
{
    const int code = coll_gpu_order(comm, 0);

    return MPI_SUCCESS == code ? MPI_Recv(buffer, count, type, from, tag, comm, status) : code;
}

static inline int MPIX_Isend_enqueue(const void *buffer, int count, MPI_Datatype type, int to,
                                     int tag, MPI_Comm comm, MPI_Request *request)
{
    const int code = coll_gpu_order(comm, 0);

    return MPI_SUCCESS == code ? MPI_Isend(buffer, count, type, to, tag, comm, request) : code;
}

static inline int MPIX_Irecv_enqueue(void *buffer, int count, MPI_Datatype type, int from, int tag,
                                     MPI_Comm comm, MPI_Request *request)
{
    const int code = coll_gpu_order(comm, 0);

    return MPI_SUCCESS == code ? MPI_Irecv(buffer, count, type, from, tag, comm, request) : code;
}

static inline int MPIX_Wait_enqueue(MPI_Request *request, MPI_Status *status)
{
    return MPI_Wait(request, status);
}

static inline int MPIX_Waitall_enqueue(int count, MPI_Request requests[], MPI_Status statuses[])
{
    return MPI_Waitall(count, requests, statuses);
}

#ifdef __cplusplus
}
#endif

#endif
