/*
 * Seeded random calls. What all ranks must agree on comes from one sequence, and the rest from a
 * sequence of each rank's own.
 */
#include "test/mpi/support/both.h"

typedef struct {
    random_t shared, own;
} dice_t;

static dice_t dice_for(uint64_t purpose)
{
    return (dice_t){random_stream(job.seed, purpose), random_stream(~job.seed + purpose, job.rank)};
}

/* Half are long, since sizes spread by magnitude alone would seldom fill a pipeline. */
static int any_count(dice_t *dice, size_t extent)
{
    size_t most = job.max_bytes / extent;
    return (int) (random_one_in(&dice->shared, 2) ? random_below(&dice->shared, most)
                                                  : random_size(&dice->shared, most));
}

/* Chooses both places, and returns whether any rank may have chosen memory off the GPU. The first
 * call stays on it, so that the communicator is hot from then on. */
static bool any_places(dice_t *dice, int round, place_t *from, place_t *to)
{
    static const int choices[] = {DEVICE + 1, DEVICE + 1, VIRTUAL + 1, VIRTUAL + 1, MEMORY_KINDS};
    static const size_t steps[] = {0, 1, 4, 8};
    int kinds = choices[0 == round ? 0 : random_below(&dice->shared, LENGTH(choices))];
    size_t step = steps[random_below(&dice->shared, LENGTH(steps))];
    place_t *places[] = {from, to};

    for (int i = 0; i < LENGTH(places); i++) {
        places[i]->memory = (memory_t) random_below(&dice->own, kinds);
        places[i]->skew = step * random_below(&dice->own, 17);
    }
    return MEMORY_KINDS == kinds;
}

static void check_any_allreduce(dice_t *dice, MPI_Comm comm, int round)
{
    allreduce_t call = {.comm = comm, .seed = random_next(&dice->shared)};
    if (job.all && round > 0) {
        call.kind = (reduction_t) random_below(&dice->shared, REDUCTIONS);
        call.form = (form_t) random_below(&dice->shared, FORMS);
    }
    do {
        call.element = &elements[random_below(&dice->shared, element_count)];
        call.operation = (operation_t) random_below(&dice->shared, OPERATIONS);
    } while (!allows(call.element, call.operation));
    call.count = any_count(dice, call.element->extent) + (0 == round);
    call.in_place = random_one_in(&dice->shared, 3);
    call.any_route = any_places(dice, round, &call.from, &call.to);
    check_allreduce(call, 1 + random_one_in(&dice->shared, 2));
}

static void check_any_allgatherv(dice_t *dice, MPI_Comm comm, int round)
{
    const layout_t layouts[] = {dense(MPI_BYTE, 1), dense(MPI_SHORT, sizeof(short)),
                                dense(MPI_INT, sizeof(int)), dense(MPI_DOUBLE, sizeof(double))};
    allgatherv_t call = {.comm = comm, .seed = random_next(&dice->shared)};
    if (job.all && round > 0) {
        call.kind = (gather_t) random_below(&dice->shared, GATHERS);
        call.form = (form_t) random_below(&dice->shared, FORMS);
    }
    call.received = layouts[random_below(&dice->shared, LENGTH(layouts))];
    int total = any_count(dice, call.received.extent) + 2 * (0 == round);
    allgatherv_divide(&call, (shape_t) random_below(&dice->shared, SHAPES), total, &dice->shared);
    if (random_one_in(&dice->shared, 2)) {
        allgatherv_scatter(&call, &dice->own);
    }
    call.in_place = random_one_in(&dice->shared, 3);
    call.any_route = any_places(dice, round, &call.from, &call.to);
    check_allgatherv(call, 1 + random_one_in(&dice->shared, 2));
}

CASE(property, any_allreduce_matches_the_reference)
{
    dice_t dice = dice_for(1);
    for (int round = 0; round < job.rounds; round++) {
        check_any_allreduce(&dice, job.comm, round);
    }
}

CASE(property, any_allgatherv_matches_the_reference)
{
    dice_t dice = dice_for(2);
    for (int round = 0; round < job.rounds; round++) {
        check_any_allgatherv(&dice, job.comm, round);
    }
}

/* One job stands in for many, with other rank counts and other orders of the GPUs. */
CASE(property, any_subset_of_ranks_in_any_order_matches_the_reference)
{
    dice_t dice = dice_for(3);
    for (int split = 0; split < (job.rounds + 7) / 8; split++) {
        int order[job.ranks];
        random_order(&dice.shared, order, job.ranks);
        int cut = (int) random_below(&dice.shared, job.ranks);
        MPI_Comm part;
        MPI_Comm_split(job.comm, order[job.rank] < cut, order[job.rank], &part);

        /* The parts differ in size, so they would not draw equally often. */
        dice_t inside = dice_for(random_next(&dice.shared));
        for (int round = 0; round < 2; round++) {
            check_any_allreduce(&inside, part, round);
            check_any_allgatherv(&inside, part, round);
        }
        MPI_Comm_free(&part);
    }
}
