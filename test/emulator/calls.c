/*
 * Counts calls, and makes the chosen ones fail.
 */
#include "runtime.h"

#include <dlfcn.h>

#define MAX_FAULTS 32

struct fault {
    char name[64];
    uint64_t first, last, seen;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_function *functions;
static struct fault faults[MAX_FAULTS];
static int fault_count = -1; /* until a specification has been read */

/* From 6.0 the headers give some functions a suffix. */
static bool is_named(const struct emu_function *function, const char *name)
{
    size_t length = strlen(name);
    return 0 == strncmp(function->name, name, length)
           && ('\0' == function->name[length] || 0 == strcmp(function->name + length, "R0600"));
}

static bool parse_fault(struct fault *fault, const char *text)
{
    size_t length = strcspn(text, ":,");
    if (length >= sizeof(fault->name)) {
        return false;
    }
    *fault = (struct fault){.first = 1, .last = UINT64_MAX};
    memcpy(fault->name, text, length);
    text += length;
    if (':' == *text) {
        char *end;
        long first = strtol(text + 1, &end, 10);
        if (first < 1) {
            return false;
        }
        fault->first = first;
        fault->last = '+' == *end ? UINT64_MAX : fault->first;
        text = end + ('+' == *end);
    }
    /* dlsym alone would also accept the C library's functions. */
    bool of_runtime = 0 == strncmp(fault->name, "hip", 3) || 0 == strncmp(fault->name, "hsa_", 4);
    return (',' == *text || '\0' == *text) && of_runtime
           && (0 == strcmp(fault->name, "hipGetDeviceProperties")
               || NULL != dlsym(RTLD_DEFAULT, fault->name));
}

static void set_faults(const char *spec)
{
    fault_count = 0;
    for (const char *text = spec; NULL != text && '\0' != *text;) {
        if (MAX_FAULTS == fault_count || !parse_fault(&faults[fault_count++], text)) {
            emu_refuse("the faults '%s' are not a list of up to %d of NAME, NAME:N or NAME:N+, "
                       "each naming an emulated function",
                       spec, MAX_FAULTS);
        }
        text += strcspn(text, ",");
        text += ',' == *text;
    }
}

void emu_fail(const char *spec)
{
    pthread_mutex_lock(&lock);
    set_faults(spec);
    pthread_mutex_unlock(&lock);
}

bool emu_count(struct emu_function *function)
{
    bool fails = false;
    pthread_mutex_lock(&lock);
    if (0 == function->calls++) {
        function->next = functions;
        functions = function;
    }
    if (fault_count < 0) {
        set_faults(getenv("COLL_GPU_EMU_FAIL"));
    }
    for (struct fault *fault = faults; fault < faults + fault_count; fault++) {
        if (is_named(function, fault->name)) {
            fault->seen++;
            fails |= fault->seen >= fault->first && fault->seen <= fault->last;
        }
    }
    pthread_mutex_unlock(&lock);
    return fails && emu_config()->faulty;
}

uint64_t emu_calls(const char *name)
{
    uint64_t calls = 0;
    pthread_mutex_lock(&lock);
    for (const struct emu_function *function = functions; NULL != function;
         function = function->next) {
        calls += is_named(function, name) ? function->calls : 0;
    }
    pthread_mutex_unlock(&lock);
    return calls;
}
