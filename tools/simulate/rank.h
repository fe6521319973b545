/* What one rank does in a long call between nodes: the loop over chunks, and their strands. It
 * follows the component's own schedule, and spends time in place of moving data. */
#ifndef SIMULATE_RANK_H
#define SIMULATE_RANK_H

#include "tools/simulate/network.h"

extern "C" {
#include "net/schedule.h"
}

class Rank
{
public:
    Rank(const mca_coll_gpu_schedule_t &schedule, const HostCosts &costs, Fabric &fabric,
         Network &network, int node, int rail);

    /* Has the rank look for work as soon as its CPU is free. */
    void wake();

    void complete_send(int ticket);
    void complete_receive(int ticket);

    bool has_returned() const
    {
        return finished_ == schedule_.chunks;
    }

    double returned_at() const
    {
        return returned_at_;
    }

private:
    enum class Stage {
        NONE,
        FIRST,
        LAST,
    };

    struct Strand {
        mca_coll_gpu_strand_t position;
        mca_coll_gpu_step_t step;
        enum {
            TO_POST,
            RECEIVING,
            REDUCING,
            ENDED,
        } state;
        int sends, receives; /* under way */
    };

    /* Sets of a chunk's strands. */
    struct Slot {
        uint64_t open;      /* they have steps left, or sends under way */
        uint64_t due;       /* something that they may be waiting for has happened */
        uint64_t to_reduce; /* they wait for their turn to launch a kernel */
    };

    Slot &slot_of(size_t chunk);
    int ticket_of(size_t chunk, int index) const;
    void make_due(int ticket);
    void run_until(double end, bool &runs);
    void poll();
    bool advance_loop();
    void begin_stage(Stage stage, size_t chunk);
    void end_stage();
    void advance_strands();
    void advance(size_t chunk, int index);
    void take_next_step(Strand &strand);
    void post(int ticket);
    void launch_kernel(int ticket);

    const mca_coll_gpu_schedule_t &schedule_;
    const HostCosts &costs_;
    Fabric &fabric_;
    Network &network_;
    int node_, rail_;

    Slot slots_[MCA_COLL_GPU_MAX_WINDOW] = {};
    std::vector<Strand> strands_; /* slot by slot. An index here is a ticket. */
    size_t started_ = 0, finished_ = 0;
    Stage stage_ = Stage::NONE;
    bool stage_runs_ = false, kernel_runs_ = false, poll_is_due_ = false;
    int reducing_ = -1; /* the ticket of the strand whose kernel was launched last */

    /* Until when the CPU is busy. Within a poll it runs ahead of the fabric's clock. */
    double clock_ = 0;
    double returned_at_ = 0;
};

#endif
