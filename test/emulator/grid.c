/*
 * Launches kernels and schedules their threads.
 *
 * A GPU thread is a fiber that runs until it reaches a barrier, naps or ends. A round gives each
 * resident block one pass over its threads, in seeded random order.
 */
#include "grid.h"
#include "fiber.h"
#include "queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_THREADS 1024
#define MAX_VARIABLES 32

struct launch {
    struct emu_kernel kernel;
    struct emu_xyz grid_size, block_size;
    int gpu;
    _Alignas(64) char argument[EMU_MAX_ARGUMENT];
};

struct thread {
    struct emu_fiber fiber;
    struct emu_position position;
    struct thread *next_spare;
};

enum state {
    UNSTARTED,
    RUNNABLE,
    AT_BARRIER,
    ENDED,
};

struct block {
    struct emu_xyz index;
    uint32_t waiting, ended;
    bool vote, verdict; /* of the barrier that is filling, and of the one before */
    unsigned char state[MAX_THREADS];
    struct thread *threads[MAX_THREADS];
    struct variable {
        const void *key;
        char *bytes;
        size_t size;
    } variables[MAX_VARIABLES];
    int variable_count;
    size_t shared_size;
};

struct scheduler {
    struct emu_engine engine;
    struct emu_fiber fiber;
    const struct launch *launch;
    struct block *block;   /* the one that is running, */
    struct thread *thread; /* its thread, */
    enum state outcome;    /* and why that came back */
    bool napped;
    uint64_t random;
    struct thread *spare_threads;
    struct block *blocks[]; /* the resident ones first */
};

struct emu_engine *_Atomic emu_engines;
_Thread_local struct emu_engine *emu_engine __attribute__((tls_model("initial-exec")));

static struct scheduler *running(void)
{
    if (NULL == emu_engine) {
        EMU_ABORT("device code was called outside a kernel");
    }
    return (struct scheduler *) emu_engine;
}

static uint32_t draw(struct scheduler *self, uint32_t below)
{
    self->random = self->random * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t) ((self->random >> 32) * below >> 32);
}

static uint64_t volume(struct emu_xyz size)
{
    uint64_t area = (uint64_t) size.x * size.y;
    return area > UINT32_MAX ? area : area * size.z;
}

static struct emu_xyz unflatten(uint32_t index, struct emu_xyz size)
{
    if (index < size.x) {
        return (struct emu_xyz){index, 0, 0};
    }
    return (struct emu_xyz){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

void emu_kernel_fault(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    const struct scheduler *self = running();
    EMU_ABORT("%s\n  on GPU %d, block %u, thread %u of %s", text, self->engine.gpu,
              self->block->index.x, self->thread->position.thread.x, self->launch->kernel.name);
}

static void suspend(struct scheduler *self, enum state outcome)
{
    self->outcome = outcome;
    emu_fiber_switch(&self->thread->fiber, &self->fiber);
}

const struct emu_position *emu_position_now(void)
{
    return &running()->thread->position;
}

bool emu_barrier(bool vote)
{
    struct scheduler *self = running();
    self->block->vote |= vote;
    suspend(self, AT_BARRIER);
    return self->block->verdict;
}

void emu_nap(void)
{
    struct scheduler *self = running();
    self->napped = true;
    suspend(self, RUNNABLE);
}

/* Each variable is an allocation of its own, so that AddressSanitizer sees an overrun. */
void *emu_block_shared(const void *key, size_t size)
{
    struct block *block = running()->block;
    for (int i = 0; i < block->variable_count; i++) {
        if (block->variables[i].key == key) {
            return block->variables[i].bytes;
        }
    }
    void *bytes;
    block->shared_size += size;
    if (MAX_VARIABLES == block->variable_count || block->shared_size > EMU_SHARED_MEMORY
        || 0 != posix_memalign(&bytes, 128, size)) {
        emu_kernel_fault("a block has %zu bytes of shared memory, in up to %d variables",
                         EMU_SHARED_MEMORY, MAX_VARIABLES);
    }
    block->variables[block->variable_count++] = (struct variable){key, bytes, size};
    return memset(bytes, EMU_JUNK, size);
}

static bool within(const void *at, size_t size, const void *base, size_t length)
{
    size_t offset = (uintptr_t) at - (uintptr_t) base;
    return offset < length && size <= length - offset;
}

bool emu_is_on_chip(const void *at, size_t size)
{
    const struct scheduler *self = running();
    bool found = within(at, size, self->thread->fiber.stack, self->thread->fiber.stack_size)
                 || within(at, size, self->launch->argument, self->launch->kernel.argument_size);
    for (int i = 0; i < self->block->variable_count; i++) {
        found |= within(at, size, self->block->variables[i].bytes, self->block->variables[i].size);
    }
    return found;
}

static void thread_main(void)
{
    for (struct scheduler *self = running();; suspend(self, ENDED)) {
        self->launch->kernel.run(self->launch->argument);
    }
}

/* A fiber is taken only when a thread starts, so a kernel that never waits needs just one. */
static struct thread *start_thread(struct scheduler *self, uint32_t index)
{
    struct thread *thread = self->spare_threads;
    if (NULL == thread) {
        thread = emu_new(sizeof(*thread));
        emu_fiber_init(&thread->fiber, thread_main);
    }
    self->spare_threads = thread->next_spare;
    const struct launch *launch = self->launch;
    thread->position =
        (struct emu_position){unflatten(index, launch->block_size), self->block->index,
                              launch->block_size, launch->grid_size};
    return thread;
}

static void run_thread(struct scheduler *self, uint32_t index)
{
    struct block *block = self->block;
    if (UNSTARTED == block->state[index]) {
        block->threads[index] = start_thread(self, index);
    }
    self->thread = block->threads[index];
    emu_fiber_switch(&self->fiber, &self->thread->fiber);
    block->state[index] = self->outcome;
    if (AT_BARRIER == self->outcome) {
        block->waiting++;
    } else if (ENDED == self->outcome) {
        block->ended++;
        self->engine.progressed = true;
        self->thread->next_spare = self->spare_threads;
        self->spare_threads = self->thread;
    }
    if (block->waiting > 0 && block->ended > 0) {
        emu_kernel_fault("a thread has ended without reaching a barrier at which others wait");
    }
}

/* Returns whether the block has ended. */
static bool run_pass(struct scheduler *self, struct block *block)
{
    uint32_t count = (uint32_t) volume(self->launch->block_size);
    uint32_t index = draw(self, count), step = 0 == draw(self, 2) ? 1 : count - 1;
    self->block = block;
    for (uint32_t i = 0; i < count; i++) {
        if (block->state[index] <= RUNNABLE) {
            run_thread(self, index);
        }
        index += step;
        index -= index >= count ? count : 0;
    }
    if (block->waiting == count) {
        memset(block->state, RUNNABLE, count);
        block->waiting = 0;
        block->verdict = block->vote;
        block->vote = false;
    }
    return block->ended == count;
}

static void clear_block(struct block *block)
{
    while (block->variable_count > 0) {
        free(block->variables[--block->variable_count].bytes);
    }
    memset(block->state, UNSTARTED, block->ended);
    block->shared_size = 0;
    block->ended = 0;
}

static uint32_t max_resident(void)
{
    return 2 * emu_config()->multiprocessors;
}

static struct scheduler *this_scheduler(int gpu)
{
    if (NULL == emu_engine) {
        struct scheduler *self = emu_new(sizeof(*self) + max_resident() * sizeof(self->blocks[0]));
        self->engine.gpu = gpu;
        self->engine.corruption = emu_config()->corruption;
        self->random = emu_config()->seed * 0x9e3779b97f4a7c15u + gpu;
        self->engine.next = emu_engines;
        while (!atomic_compare_exchange_weak(&emu_engines, &self->engine.next, &self->engine)) {
        }
        emu_engine = &self->engine;
    }
    return running();
}

static void swap_blocks(struct scheduler *self, uint32_t a, uint32_t b)
{
    struct block *block = self->blocks[a];
    self->blocks[a] = self->blocks[b];
    self->blocks[b] = block;
}

static void run_grid(void *argument)
{
    const struct launch *launch = argument;
    struct scheduler *self = this_scheduler(launch->gpu);
    self->launch = launch;
    uint32_t unstarted = (uint32_t) volume(launch->grid_size), resident = 0;
    uint32_t room = launch->kernel.plain ? 1 : max_resident();
    uint32_t *indices = emu_new(unstarted * sizeof(*indices));
    for (uint32_t i = 0; i < unstarted; i++) {
        indices[i] = i;
    }
    for (unsigned turns = 0; unstarted > 0 || resident > 0;) {
        for (; unstarted > 0 && resident < room; resident++) {
            if (NULL == self->blocks[resident]) {
                self->blocks[resident] = emu_new(sizeof(struct block));
            }
            uint32_t pick = draw(self, unstarted);
            self->blocks[resident]->index = unflatten(indices[pick], launch->grid_size);
            indices[pick] = indices[--unstarted];
        }
        self->napped = self->engine.progressed = false;
        for (uint32_t left = resident; left > 0; left--) {
            swap_blocks(self, draw(self, left), left - 1);
            if (run_pass(self, self->blocks[left - 1])) {
                clear_block(self->blocks[left - 1]);
                swap_blocks(self, left - 1, --resident);
            }
        }
        if (self->engine.progressed) {
            turns = 0;
        } else if (self->napped) {
            emu_pause(&turns);
        }
    }
    free(indices);
}

static struct emu_xyz xyz_of(dim3 size)
{
    return (struct emu_xyz){size.x, size.y, size.z};
}

hipError_t emu_check_launch(const hipKernelNodeParams *node)
{
    const struct emu_kernel *kernel = node->func;
    EMU_REQUIRE(NULL != kernel && EMU_KERNEL_MAGIC == kernel->magic, hipErrorInvalidDeviceFunction);
    EMU_REQUIRE(NULL != node->kernelParams && NULL != node->kernelParams[0]
                    && kernel->argument_size <= EMU_MAX_ARGUMENT
                    && node->sharedMemBytes <= EMU_SHARED_MEMORY,
                hipErrorInvalidValue);
    uint64_t blocks = volume(xyz_of(node->gridDim)), threads = volume(xyz_of(node->blockDim));
    uint64_t most = kernel->plain ? MAX_THREADS : emu_config()->max_threads;
    EMU_REQUIRE(blocks > 0 && blocks <= INT32_MAX && threads > 0 && threads <= most
                    && threads <= kernel->max_threads,
                hipErrorInvalidConfiguration);
    return hipSuccess;
}

static void hold_queue(void *seconds)
{
    sleep(*(const int *) seconds);
}

hipError_t emu_launch(const hipKernelNodeParams *node, hipStream_t stream)
{
    EMU_TRY(emu_check_launch(node));
    EMU_TRY(emu_resolve(&stream));
    EMU_REQUIRE(emu_stream_gpu(stream) == emu_current_gpu(), hipErrorInvalidHandle);

    struct launch launch;
    launch.kernel = *(const struct emu_kernel *) node->func;
    launch.grid_size = xyz_of(node->gridDim);
    launch.block_size = xyz_of(node->blockDim);
    launch.gpu = emu_current_gpu();
    memcpy(launch.argument, node->kernelParams[0], launch.kernel.argument_size);
    emu_use_gpu(launch.gpu);
    static atomic_flag launched = ATOMIC_FLAG_INIT;
    if (0 != emu_config()->first_launch_delay && !atomic_flag_test_and_set(&launched)) {
        emu_submit(stream, hold_queue, &emu_config()->first_launch_delay, sizeof(int));
    }
    emu_submit(stream, run_grid, &launch,
               offsetof(struct launch, argument) + launch.kernel.argument_size);
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *function_address, dim3 numBlocks, dim3 dimBlocks,
                           void **args, size_t sharedMemBytes, hipStream_t stream)
{
    EMU_ENTER();
    EMU_REQUIRE(sharedMemBytes <= EMU_SHARED_MEMORY, hipErrorInvalidValue);
    return emu_launch(&(hipKernelNodeParams){.func = (void *) function_address,
                                             .gridDim = numBlocks,
                                             .blockDim = dimBlocks,
                                             .kernelParams = args,
                                             .sharedMemBytes = (unsigned) sharedMemBytes},
                      stream);
}
