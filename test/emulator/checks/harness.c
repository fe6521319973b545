/*
 * Runs each test in a child process, judges how it ended, and prints TAP.
 */
#include "harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TESTS 128
#define SECONDS_A_TEST 30

static struct test {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static int test_count;

/* Written by the test, and read by the harness once it is dead. */
static struct death {
    int signal_number;
    char words[128];
} * expected;
static int messages;

void add_test(const char *name, void (*run)(void))
{
    CHECK(test_count < MAX_TESTS);
    tests[test_count++] = (struct test){name, run};
}

void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(1);
}

void expect_death(int signal_number, const char *words)
{
    /* AddressSanitizer's handler would turn the signal into an exit status. */
    signal(signal_number, SIG_DFL);
    expected->signal_number = signal_number;
    snprintf(expected->words, sizeof(expected->words), "%s", words);
}

void expect_copy_to_fault(uint32_t *to, const uint32_t *from, uint32_t words, const char *message)
{
    OK(hipDeviceSynchronize());
    expect_death(SIGABRT, message);
    OK(launch_copy(to, from, words));
    OK(hipDeviceSynchronize());
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(MAP_FAILED != memory);
    return memory;
}

pid_t spawn(void (*run)(void *), void *argument)
{
    pid_t process = fork();
    CHECK(process >= 0);
    if (0 == process) {
        alarm(SECONDS_A_TEST);
        run(argument);
        _exit(0);
    }
    return process;
}

static int status_of(pid_t process)
{
    int status;
    CHECK(process == waitpid(process, &status, 0));
    return status;
}

void join(pid_t process)
{
    CHECK(0 == status_of(process));
}

uint32_t *device_buffer(int device)
{
    void *buffer;
    OK(hipSetDevice(device));
    OK(hipMalloc(&buffer, BYTES));
    return buffer;
}

uint32_t *pinned_buffer(void)
{
    void *buffer;
    OK(hipHostMalloc(&buffer, BYTES, hipHostMallocDefault));
    return memset(buffer, 0, BYTES);
}

uint32_t word_at(const uint32_t *at)
{
    uint32_t word;
    OK(hipMemcpy(&word, at, sizeof(word), hipMemcpyDeviceToHost));
    return word;
}

static void run_test(void *test)
{
    CHECK(STDERR_FILENO == dup2(messages, STDERR_FILENO));
    CHECK(0 == setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    CHECK(0 == clearenv() && 0 == setenv("COLL_GPU_EMU_GPUS", "4", 1));
    ((struct test *) test)->run();
}

static bool passes(struct test *test)
{
    char text[4096] = "";
    *expected = (struct death){0};
    messages = memfd_create("stderr", 0);
    CHECK(messages >= 0);
    int status = status_of(spawn(run_test, test));
    CHECK(pread(messages, text, sizeof(text) - 1, 0) >= 0);
    close(messages);

    bool passed = 0 == expected->signal_number
                      ? 0 == status
                      : WIFSIGNALED(status) && expected->signal_number == WTERMSIG(status)
                            && NULL != strstr(text, expected->words);
    printf("%s %td - ", passed ? "ok" : "not ok", test - tests + 1);
    for (const char *c = test->name; '\0' != *c; c++) {
        putchar('_' == *c ? ' ' : *c);
    }
    putchar('\n');
    if (!passed) {
        printf("# ended with %s %d\n", WIFSIGNALED(status) ? "signal" : "status",
               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
        if (0 != expected->signal_number) {
            printf("# expected signal %d and the words '%s'\n", expected->signal_number,
                   expected->words);
        }
        for (char *line = strtok(text, "\n"); NULL != line; line = strtok(NULL, "\n")) {
            printf("# %s\n", line);
        }
    }
    return passed;
}

int main(void)
{
    bool all_passed = true;
    expected = shared_memory(sizeof(*expected));
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("1..%d\n", test_count);
    for (int i = 0; i < test_count; i++) {
        all_passed &= passes(&tests[i]);
    }
    return all_passed ? 0 : 1;
}
