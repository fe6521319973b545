/* The functions of libucp that net/transport.c calls. A configuration, and a context made from it,
 * are both the address of their memory types. */
#include "mock_ucp.h"

#include <stddef.h>
#include <string.h>

mock_ucp_t mock_ucp;

typedef int8_t status_t;

typedef struct {
    uint64_t field_mask;
    size_t request_size;
    int thread_mode;
    uint64_t memory_types;
} attributes_t;

static status_t status_of(const char *function)
{
    return NULL != mock_ucp.fails && 0 == strcmp(function, mock_ucp.fails) ? -5 : 0;
}

void ucp_get_version(unsigned *major, unsigned *minor, unsigned *patch)
{
    *major = 1, *minor = 18, *patch = 0;
}

status_t ucp_config_read(const char *prefix, const char *file, uint64_t **config)
{
    (void) file;
    *config = NULL != prefix && 0 == strcmp(prefix, "MPI") ? &mock_ucp.mpi_types : &mock_ucp.types;
    mock_ucp.open += 0 == status_of(__func__);
    return status_of(__func__);
}

void ucp_config_release(uint64_t *config)
{
    (void) config;
    --mock_ucp.open;
}

status_t ucp_init_version(unsigned major, unsigned minor, const void *params,
                          const uint64_t *config, const uint64_t **context)
{
    (void) major, (void) minor, (void) params;
    *context = NULL != config ? config : &mock_ucp.types;
    ++mock_ucp.starts;
    mock_ucp.open += 0 == status_of(__func__);
    return status_of(__func__);
}

status_t ucp_context_query(const uint64_t *context, attributes_t *attributes)
{
    if (0 != (attributes->field_mask & 1 << 2)) {
        attributes->memory_types = *context;
    }
    return status_of(__func__);
}

void ucp_cleanup(uint64_t *context)
{
    (void) context;
    --mock_ucp.open;
}
