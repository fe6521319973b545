#include "net/flight.h"

#include "base/messages.h"
#include "base/resume.h"
#include "device/buffer.h"
#include "net/transport.h"

#include <stdio.h>
#include <string.h>

enum {
    INCOMING = MCA_COLL_GPU_BAY / 2 /* where in a bay blocks arrive that are to be reduced */
};

/* Device data that the PML cannot take travels from a mirror on the host side of the bay. */
static bool is_mirrored(const mca_coll_gpu_flight_t *flight)
{
    return flight->on_device && !mca_coll_gpu_pml_takes_device_memory();
}

static char *bay_in(const mca_coll_gpu_flight_t *flight, char *memory)
{
    return memory + (size_t) flight->bay * MCA_COLL_GPU_BAY;
}

/* The second range is what runs on from the first block. */
static void ranges_of(const mca_coll_gpu_flight_t *flight, mca_coll_gpu_message_t message,
                      mca_coll_gpu_range_t ranges[2])
{
    const int end = MIN(message.first + message.blocks, flight->map->nodes);
    const size_t *starts = flight->starts;

    ranges[0] = (mca_coll_gpu_range_t){starts[message.first], starts[end] - starts[message.first]};
    ranges[1] = (mca_coll_gpu_range_t){0, starts[message.first + message.blocks - end]};
}

static void post_messages(mca_coll_gpu_flight_t *flight)
{
    const mca_coll_gpu_map_t *map = flight->map;
    const mca_coll_gpu_step_t *step = &flight->step;
    const bool from_device = flight->on_device && !is_mirrored(flight);
    char *bay = bay_in(flight, from_device ? flight->depot->device.base : flight->depot->host);
    char *wire = is_mirrored(flight) ? bay : flight->data;
    mca_coll_gpu_range_t in[2], out[2];

    /* If the send blocks, UCX sends host memory eagerly up to a far greater size. That saves the
     * round trip of a rendezvous. */
    flight->exchange.sends_block = flight->may_block && !from_device;
    ranges_of(flight, step->in, in);
    ranges_of(flight, step->out, out);
    for (int i = 0; i < 2; ++i) {
        if (0 != in[i].bytes) {
            mca_coll_gpu_receive(&flight->exchange,
                                 (step->reduces ? bay + INCOMING : wire) + in[i].at, in[i].bytes,
                                 mca_coll_gpu_ranks_on(map, step->in.node)[map->place]);
        }
    }
    for (int i = 0; i < 2; ++i) {
        if (0 != out[i].bytes) {
            mca_coll_gpu_send(&flight->exchange, wire + out[i].at,
                              flight->spoilt ? 0 : out[i].bytes,
                              mca_coll_gpu_ranks_on(map, step->out.node)[map->place]);
        }
    }
}

static void check(mca_coll_gpu_flight_t *flight)
{
    if (flight->spoilt) {
        return;
    }
    flight->spoilt = true;
    if (OMPI_SUCCESS != flight->rc) {
        snprintf(flight->cause, sizeof(flight->cause), "%s", mca_coll_gpu_cause());
    } else if (OMPI_SUCCESS != flight->exchange.rc) {
        snprintf(flight->cause, sizeof(flight->cause),
                 "a message between nodes failed with error %d", flight->exchange.rc);
    } else if (0 != flight->exchange.missing) {
        snprintf(flight->cause, sizeof(flight->cause),
                 "another node has failed, or is not making the same call");
    } else {
        flight->spoilt = false;
    }
}

/* The lower node's operand goes on the left, so that two partners get the same bits. */
static void reduce_on_host(const mca_coll_gpu_flight_t *flight)
{
    const opal_datatype_t *type = &flight->type->super;
    const bool ours_first =
        MCA_COLL_GPU_DOUBLING == flight->schedule && flight->map->node < flight->step.in.node;
    mca_coll_gpu_range_t ranges[2];

    ranges_of(flight, flight->step.in, ranges);
    for (int i = 0; i < 2; ++i) {
        char *ours = flight->data + ranges[i].at, *theirs = ours + INCOMING;

        if (0 != ranges[i].bytes) {
            ompi_op_reduce(flight->op,
                           mca_coll_gpu_address(ours_first ? ours : theirs, -type->true_lb),
                           mca_coll_gpu_address(ours_first ? theirs : ours, -type->true_lb),
                           ranges[i].bytes / type->size, flight->type);
            memcpy(ours, theirs, ours_first ? ranges[i].bytes : 0);
        }
    }
}

static void plan_reduction(mca_coll_gpu_flight_t *flight)
{
    const bool mirrored = is_mirrored(flight);
    char *bay =
        bay_in(flight, mirrored ? flight->depot->host_on_device : flight->depot->device.base);

    flight->errand = (mca_coll_gpu_errand_t){{bay + INCOMING, flight->data},
                                             {flight->data, mirrored ? bay : NULL},
                                             .reduction = flight->reduction};
    ranges_of(flight, flight->step.in, flight->errand.ranges);
}

/* Outwards go the blocks that are sent before any reduction has mirrored them. */
static void plan_mirroring(mca_coll_gpu_flight_t *flight, bool outwards)
{
    const int nodes = flight->map->nodes, node = flight->map->node;
    char *mirror = bay_in(flight, flight->depot->host_on_device);
    mca_coll_gpu_message_t blocks = {.first = (node + 1) % nodes, .blocks = nodes - 1};

    if (outwards && MCA_COLL_GPU_SPREADING == flight->schedule) {
        blocks = (mca_coll_gpu_message_t){.first = node, .blocks = 1};
    } else if (outwards) {
        const int reduced = mca_coll_gpu_step(flight->schedule, nodes, node, 0).in.blocks;

        blocks =
            (mca_coll_gpu_message_t){.first = (node + reduced) % nodes, .blocks = nodes - reduced};
    }
    flight->errand = (mca_coll_gpu_errand_t){{outwards ? flight->data : mirror},
                                             {outwards ? mirror : flight->data},
                                             .reduction = MCA_COLL_GPU_COPY};
    ranges_of(flight, blocks, flight->errand.ranges);
}

static bool errand_done(mca_coll_gpu_flight_t *flight)
{
    if (!flight->spoilt && !mca_coll_gpu_depot_run(flight->depot, &flight->errand, &flight->rc)) {
        return false;
    }
    check(flight);
    return true;
}

bool mca_coll_gpu_fly(mca_coll_gpu_flight_t *flight)
{
    const int nodes = flight->map->nodes;

    RESUMABLE (flight->at) {
        flight->rc = OMPI_SUCCESS;
        if (is_mirrored(flight)) {
            plan_mirroring(flight, true);
            AWAIT(errand_done(flight));
        }
        for (flight->index = 0; flight->index < mca_coll_gpu_steps(flight->schedule, nodes);
             ++flight->index) {
            flight->step =
                mca_coll_gpu_step(flight->schedule, nodes, flight->map->node, flight->index);
            post_messages(flight);
            AWAIT(mca_coll_gpu_exchanged(&flight->exchange));
            check(flight);
            if (flight->step.reduces && flight->on_device) {
                plan_reduction(flight);
                AWAIT(errand_done(flight));
            } else if (flight->step.reduces && !flight->spoilt) {
                reduce_on_host(flight);
            }
        }
        if (is_mirrored(flight)) {
            plan_mirroring(flight, false);
            AWAIT(errand_done(flight));
        }
    }
    return DONE;
}
