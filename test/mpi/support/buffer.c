#include "buffer.h"

#include <stdlib.h>

enum {
    GUARD = 256
};

static size_t before(const buffer_t *buffer)
{
    return GUARD + buffer->place.skew;
}

static size_t whole(const buffer_t *buffer)
{
    return before(buffer) + buffer->bytes + GUARD;
}

buffer_t buffer_open(place_t place, size_t bytes)
{
    place.memory = memory_available(place.memory);
    buffer_t buffer = {.place = place, .bytes = bytes};
    char *base = NULL != place.block ? place.block : memory_allocate(place.memory, whole(&buffer));
    buffer.data = base + before(&buffer);
    buffer.model = (char *) allocate(whole(&buffer)) + before(&buffer);
    return buffer;
}

void buffer_close(buffer_t *buffer)
{
    if (NULL == buffer->place.block) {
        memory_free(buffer->place.memory, buffer->data - before(buffer), whole(buffer));
    }
    free(buffer->model - before(buffer));
}

void buffer_scramble(buffer_t *buffer, random_t *random)
{
    random_fill(random, buffer->model - before(buffer), whole(buffer));
}

void buffer_upload(buffer_t *buffer)
{
    memory_copy(buffer->place.memory, buffer->data - before(buffer), buffer->model - before(buffer),
                whole(buffer));
}

void buffer_check(const buffer_t *buffer, const char *role, const char *call)
{
    const unsigned char *wanted = (unsigned char *) buffer->model - before(buffer);
    unsigned char *found = allocate(whole(buffer));

    memory_copy(buffer->place.memory, found, buffer->data - before(buffer), whole(buffer));
    if (0 != memcmp(found, wanted, whole(buffer))) {
        size_t at = 0;
        while (found[at] == wanted[at]) {
            at++;
        }
        check(false, "%s: byte %td of %zu in the %s buffer (%s memory + %zu) is 0x%02x, not 0x%02x",
              call, (ptrdiff_t) (at - before(buffer)), buffer->bytes, role,
              memory_names[buffer->place.memory], buffer->place.skew, found[at], wanted[at]);
    }
    free(found);
}
