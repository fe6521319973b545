/*
 * A buffer between guard bytes, with a model on the host of what it should hold. A case changes the
 * model as MPI should change the buffer, so one comparison covers results, gaps and guards.
 */
#ifndef TEST_MPI_BUFFER_H
#define TEST_MPI_BUFFER_H

#include "memory.h"
#include "random.h"

/* Where a buffer lies. All zero means an aligned allocation of its own on the device. */
typedef struct {
    memory_t memory;
    size_t skew; /* bytes past an aligned address */
    char *block; /* if set, the buffer is a slice that starts here, and is not freed */
} place_t;

typedef struct {
    place_t place;
    char *data, *model;
    size_t bytes;
} buffer_t;

buffer_t buffer_open(place_t place, size_t bytes);
void buffer_close(buffer_t *buffer);

/* Fills the model with noise, guards too. */
void buffer_scramble(buffer_t *buffer, random_t *random);

/* Makes the buffer equal to its model. */
void buffer_upload(buffer_t *buffer);

/* Fails the case unless the buffer equals its model. `call` describes what was done to it. */
void buffer_check(const buffer_t *buffer, const char *role, const char *call);

#endif
