/* Adds words to a program, within its limits. Only the files that write its encoding use this. */
#ifndef MCA_COLL_GPU_ALGORITHMS_WORDS_H
#define MCA_COLL_GPU_ALGORITHMS_WORDS_H

#include "algorithms/program_types.h"
#include "device/launcher.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 512 /* words */
};

static inline bool has_failed(const mca_coll_gpu_program_t *program)
{
    return NULL != program->error;
}

/* Returns `within`. If that is false the program fails, and nothing more is added to it. */
static inline bool check_limit(mca_coll_gpu_program_t *program, bool within, const char *error)
{
    if (!within && !has_failed(program)) {
        program->error = error;
    }
    return within;
}

static __attribute__((noinline, unused)) bool grow(mca_coll_gpu_program_t *program, uint32_t needed)
{
    mca_coll_gpu_executable_t *executable = program->executable;
    const uint32_t capacity = MIN(MAX(2 * needed, FIRST_CAPACITY), MCA_COLL_GPU_PROGRAM_WORDS);

    if (!check_limit(program, needed <= capacity, "is too long")) {
        return false;
    }
    uint64_t *words = realloc(executable->words, capacity * sizeof(*words));

    if (NULL != words) {
        program->words = executable->words = words;
        executable->capacity = capacity;
    }
    return check_limit(program, NULL != words, "does not fit in host memory");
}

/* Whether that many more words may be written. */
static inline bool has_room(mca_coll_gpu_program_t *program, uint32_t words)
{
    return !has_failed(program)
           && (program->count + words <= program->executable->capacity
               || grow(program, program->count + words));
}

static inline void put(mca_coll_gpu_program_t *program, uint64_t word)
{
    if (has_room(program, 1)) {
        program->words[program->count++] = word;
    }
}

#endif
