#include "ompi_config.h"

#include "wire.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"

static mca_pml_base_module_t real;
static wire_t counted;
static int nodes[MAX_RANKS];

static void note(size_t count, const struct ompi_datatype_t *type, int to)
{
    if (nodes[to] != job.node) {
        counted.bytes += count * type->super.size;
        counted.bytes_to[to] += count * type->super.size;
        counted.messages++;
    }
}

static int counting_send(const void *data, size_t count, struct ompi_datatype_t *type, int to,
                         int tag, mca_pml_base_send_mode_t mode, struct ompi_communicator_t *comm)
{
    note(count, type, to);
    return real.pml_send(data, count, type, to, tag, mode, comm);
}

static int counting_isend(const void *data, size_t count, struct ompi_datatype_t *type, int to,
                          int tag, mca_pml_base_send_mode_t mode, struct ompi_communicator_t *comm,
                          struct ompi_request_t **request)
{
    note(count, type, to);
    return real.pml_isend(data, count, type, to, tag, mode, comm, request);
}

void wire_begin(void)
{
    for (int rank = 0; rank < job.ranks; rank++) {
        nodes[rank] = (int) sum_over_ranks(rank == job.rank ? job.node : 0);
    }
    counted = (wire_t){0};
    real = mca_pml;
    mca_pml.pml_send = counting_send;
    mca_pml.pml_isend = counting_isend;
}

const wire_t *wire_so_far(void)
{
    return &counted;
}

wire_t wire_end(void)
{
    mca_pml = real;
    return counted;
}

int node_of(int rank)
{
    return nodes[rank];
}
