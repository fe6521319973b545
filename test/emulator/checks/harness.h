/*
 * The self-test's harness. Each test has a process of its own, with four linked GPUs and a runtime
 * that has not started. So a test may die, and before its first call it may fork or change
 * settings.
 */
#ifndef EMU_HARNESS_H
#define EMU_HARNESS_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "../emulator.h"
#include "probes.h"

/* The size of the buffers below. */
#define WORDS 16
#define BYTES (WORDS * sizeof(uint32_t))

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_test(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void) 0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK(hipSuccess == (call))

void add_test(const char *name, void (*run)(void));
_Noreturn void fail(const char *file, int line, const char *condition);

/* From here on the test passes only by dying of that signal, with those words on stderr. */
void expect_death(int signal_number, const char *words);
/* Ends the test: it passes if a kernel's copy faults with those words. */
void expect_copy_to_fault(uint32_t *to, const uint32_t *from, uint32_t words, const char *message);

/* Zeroed memory that forked processes share. */
void *shared_memory(size_t size);
/* Runs a function in a process of its own. join fails the test if that process failed. */
pid_t spawn(void (*run)(void *), void *argument);
void join(pid_t process);

/* Makes that device current, and allocates on it. */
uint32_t *device_buffer(int device);
/* Zeroed host memory that kernels can reach. */
uint32_t *pinned_buffer(void);
/* Reads device memory once the null stream is idle. */
uint32_t word_at(const uint32_t *at);

#endif
