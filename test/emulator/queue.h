/*
 * Streams, and the four queues of a GPU that they share. A queue is a thread that does its work
 * strictly in order, so streams that share one can block each other.
 */
#ifndef EMU_QUEUE_H
#define EMU_QUEUE_H

#include "runtime.h"

#define EMU_QUEUES 4

/* A place in a queue. All zeros has been reached already. */
struct emu_mark {
    struct emu_queue *queue;
    uint64_t number;
};

typedef void emu_work(void *argument);

bool emu_reached(struct emu_mark mark);
void emu_await(struct emu_mark mark);
/* Lets others run. A waiter counts its turns, and sleeps once there have been many. */
void emu_pause(unsigned *turns);
/* Waits for all that has been submitted to the GPUs whose bits are set. */
void emu_drain(uint64_t mask);

hipStream_t emu_create_stream(unsigned flags, int priority);
void emu_destroy_stream(hipStream_t stream);
void emu_destroy_streams(int gpu);
/* Checks a program's stream, and replaces NULL by the current device's null stream. The functions
 * below take only the result. */
hipError_t emu_resolve(hipStream_t *stream);
int emu_stream_gpu(hipStream_t stream);
unsigned emu_stream_flags(hipStream_t stream);
/* Only remembered: a priority does not free a stream from sharing its queue. */
int emu_stream_priority(hipStream_t stream);
/* What must be reached in each of the GPU's queues for the stream to be idle. */
void emu_stream_marks(hipStream_t stream, struct emu_mark marks[EMU_QUEUES]);

/* Whether a blocking stream is being captured, which a use of the null stream then invalidates. */
bool emu_null_stream_breaks_capture(void);
bool emu_is_captured(hipStream_t stream);

/* Work that has been captured, in order. */
struct emu_captured {
    struct emu_captured *next;
    emu_work *work;
    size_t size;
    char argument[];
};

/* Adds work to the stream's capture, and returns false if it has none. */
bool emu_capture(hipStream_t stream, emu_work *work, const void *argument, size_t size);
/* Invalidates the stream's capture, and returns false if it has none. */
bool emu_break_capture_of(hipStream_t stream);
/* A graph of that work, which it then owns. */
hipGraph_t emu_graph_of(struct emu_captured *work);
void emu_free_captured(struct emu_captured *work);

/* Queues work on a copy of its argument, which is aligned to 64 bytes. */
struct emu_mark emu_submit(hipStream_t stream, emu_work *work, const void *argument, size_t size);
/* Waits until work submitted now could start, so that the caller can do it itself. */
void emu_await_turn(hipStream_t stream);

#endif
