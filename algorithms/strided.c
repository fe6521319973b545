#include "algorithms/strided.h"

#include "algorithms/words.h"

#include <string.h>

_Static_assert(MCA_COLL_GPU_PROGRAM_WORDS <= UINT16_MAX, "an operand can name any word");

/* Returns the word at which the program has those strides. */
static uint32_t put_strides(mca_coll_gpu_program_t *program, const mca_coll_gpu_strides_t *strides)
{
    const uint32_t at = program->count;

    for (int i = program->known_count - 1; i >= 0; --i) {
        if (strides == program->known[i].strides
            || 0 == memcmp(strides, program->known[i].strides, sizeof(*strides))) {
            return program->known[i].at;
        }
    }
    if (program->known_count < MCA_COLL_GPU_KNOWN_STRIDES) {
        program->known[program->known_count].strides = strides;
        program->known[program->known_count++].at = at;
    }
    put(program, strides->run);
    for (int i = 0; i < MCA_COLL_GPU_MAX_DIMENSIONS && 0 != strides->dimensions[i].stride; ++i) {
        put(program, strides->dimensions[i].stride);
        put(program, strides->dimensions[i].count);
    }
    return at;
}

static uint64_t low_bits_of(const mca_coll_gpu_strides_t *strides)
{
    uint64_t bits = strides->run;

    for (int i = 0; i < MCA_COLL_GPU_MAX_DIMENSIONS; ++i) {
        bits |= strides->dimensions[i].stride;
    }
    return bits;
}

void mca_coll_gpu_end_strided_move(mca_coll_gpu_program_t *program)
{
    const uint32_t move = program->move_at;
    const uint64_t bytes = program->words[move];
    mca_coll_gpu_strided_shape_t shape = {.operands =
                                              program->shape.inputs + program->shape.outputs,
                                          .skew = program->shape.skew,
                                          .swaps = program->swaps};
    uint64_t low_bits = bytes | MCA_COLL_GPU_PACK;

    for (int i = 0; i < shape.operands; ++i) {
        const uint32_t operand =
            move + MCA_COLL_GPU_MOVE_WORDS + i * MCA_COLL_GPU_STRIDED_OPERAND_WORDS;

        low_bits |= mca_coll_gpu_alignment_of(program->words[operand], shape.skew)
                    | program->words[operand + 1];
        if (NULL != program->strides[i]) {
            const uint64_t strides_at = put_strides(program, program->strides[i]);

            low_bits |= low_bits_of(program->strides[i]);
            program->words[operand + 1] |= strides_at << MCA_COLL_GPU_STRIDES_SHIFT;
        }
    }
    /* The kernels have no unit of two bytes. */
    shape.unit = 0 == low_bits % sizeof(uint32_t) ? bit(lowest(low_bits)) : 1;
    shape.words = program->count - move;
    memcpy(&program->words[move + 1], &shape, sizeof(shape));
    program->moved += round_up(bytes * (MCA_COLL_GPU_PACK / shape.unit), MCA_COLL_GPU_ROW);
}
