#include "tools/simulate/rank.h"

#include <algorithm>
#include <utility>

Rank::Rank(const mca_coll_gpu_schedule_t &schedule, const HostCosts &costs, Fabric &fabric,
           Network &network, int node, int rail)
    : schedule_(schedule), costs_(costs), fabric_(fabric), network_(network), node_(node),
      rail_(rail), strands_(static_cast<size_t>(schedule.window) * schedule.strands)
{
}

Rank::Slot &Rank::slot_of(size_t chunk)
{
    return slots_[chunk % schedule_.window];
}

int Rank::ticket_of(size_t chunk, int index) const
{
    return static_cast<int>(chunk % schedule_.window) * schedule_.strands + index;
}

void Rank::make_due(int ticket)
{
    slots_[ticket / schedule_.strands].due |= bit(ticket % schedule_.strands);
}

void Rank::complete_send(int ticket)
{
    if (0 == --strands_[ticket].sends) {
        make_due(ticket);
        wake();
    }
}

void Rank::complete_receive(int ticket)
{
    if (0 == --strands_[ticket].receives) {
        make_due(ticket);
        wake();
    }
}

void Rank::wake()
{
    if (!poll_is_due_) {
        poll_is_due_ = true;
        fabric_.call_at(clock_, [this] { poll(); });
    }
}

/* Keeps the flag set until the GPU has done its work. */
void Rank::run_until(double end, bool &runs)
{
    runs = true;
    fabric_.call_at(end, [this, &runs] {
        runs = false;
        wake();
    });
}

void Rank::poll()
{
    poll_is_due_ = false;
    clock_ = std::max(clock_, fabric_.now());
    do {
        advance_strands();
    } while (advance_loop());
}

/* The loop over chunks */

/* Returns false if the loop has to wait, or has ended. */
bool Rank::advance_loop()
{
    if (stage_runs_ || has_returned()) {
        return false;
    }
    if (Stage::NONE != stage_) {
        end_stage();
    } else if (started_ < std::min(schedule_.chunks, finished_ + schedule_.window)) {
        begin_stage(Stage::FIRST, started_);
    } else if (0 == slot_of(finished_).open) {
        begin_stage(Stage::LAST, finished_);
    } else {
        return false;
    }
    return true;
}

/* Each rank exchanges its bytes of the other rails' slices over the links, while it copies those of
 * its own. A stage lasts as long as the slowest rank, and is skipped if none has any bytes. */
void Rank::begin_stage(Stage stage, size_t chunk)
{
    const mca_coll_gpu_demand_t &demand = schedule_.demand;
    const mca_coll_gpu_parts_t &parts =
        Stage::FIRST == stage ? demand.sources : demand.destinations;
    const mca_coll_gpu_range_t range = mca_coll_gpu_chunk_range(&schedule_, node_, chunk);
    double longest = 0;

    for (int i = 0; i < RANKS_A_NODE; ++i) {
        const mca_coll_gpu_range_t part =
            mca_coll_gpu_parts_of(&parts, mca_coll_gpu_ranks_on(demand.map, node_)[i], 1);
        double copied = 0, exchanged = 0;

        for (int rail = 0; rail < RANKS_A_NODE; ++rail) {
            (rail == i ? copied : exchanged) += static_cast<double>(
                overlap_of(part, mca_coll_gpu_slice_range(&schedule_, range, rail)).bytes);
        }
        longest = std::max({longest, time_to_move(exchanged, costs_.link_rate),
                            time_to_move(2 * copied, costs_.memory_rate)});
    }
    stage_ = stage;
    if (longest > 0) {
        run_until(clock_ + costs_.stage + longest, stage_runs_);
        clock_ += costs_.stage_cpu;
    }
}

void Rank::end_stage()
{
    if (Stage::FIRST == stage_) {
        for (int i = 0; i < schedule_.strands; ++i) {
            Strand &strand = strands_[ticket_of(started_, i)];

            strand.position = mca_coll_gpu_strand(&schedule_, node_, rail_, started_, i);
            take_next_step(strand);
        }
        slot_of(started_).open = slot_of(started_).due = first_bits(schedule_.strands);
        ++started_;
    } else {
        ++finished_;
        returned_at_ = clock_;
    }
    stage_ = Stage::NONE;
}

/* Strands */

void Rank::advance_strands()
{
    if (reducing_ >= 0 && !kernel_runs_) {
        take_next_step(strands_[reducing_]);
        make_due(std::exchange(reducing_, -1));
    }
    for (size_t chunk = finished_; chunk < started_; ++chunk) {
        Slot &slot = slot_of(chunk);

        MCA_COLL_GPU_FOREACH_BIT (index, std::exchange(slot.due, 0)) {
            advance(chunk, index);
        }
        if (0 != slot.to_reduce && reducing_ < 0) {
            launch_kernel(ticket_of(chunk, lowest(slot.to_reduce)));
            slot.to_reduce &= slot.to_reduce - 1;
        }
    }
}

/* Takes a strand as far as it gets without waiting. */
void Rank::advance(size_t chunk, int index)
{
    const int ticket = ticket_of(chunk, index);
    Strand &strand = strands_[ticket];

    while (0 == strand.receives) {
        const mca_coll_gpu_step_t &step = strand.step;
        const bool receives = 0 != step.in[0].range.bytes + step.in[1].range.bytes;

        if (Strand::TO_POST == strand.state && (0 == strand.sends || !receives || step.reduces)) {
            post(ticket);
        } else if (Strand::RECEIVING == strand.state && receives && step.reduces) {
            strand.state = Strand::REDUCING;
            slot_of(chunk).to_reduce |= bit(index);
        } else if (Strand::RECEIVING == strand.state) {
            take_next_step(strand);
        } else {
            break;
        }
    }
    if (Strand::ENDED == strand.state && 0 == strand.sends) {
        slot_of(chunk).open &= ~bit(index);
    }
}

void Rank::take_next_step(Strand &strand)
{
    strand.state = mca_coll_gpu_next_step(&schedule_, &strand.position, &strand.step)
                       ? Strand::TO_POST
                       : Strand::ENDED;
}

void Rank::post(int ticket)
{
    Strand &strand = strands_[ticket];

    for (const mca_coll_gpu_message_t &in : strand.step.in) {
        if (0 != in.range.bytes) {
            clock_ += costs_.post_cpu;
            ++strand.receives;
            network_.receive({in.node, node_, in.tag, ticket, in.range.bytes, clock_});
        }
    }
    for (const mca_coll_gpu_message_t &out : strand.step.out) {
        if (0 != out.range.bytes) {
            clock_ += costs_.post_cpu;
            ++strand.sends;
            network_.send({node_, out.node, out.tag, ticket, out.range.bytes, clock_});
        }
    }
    strand.state = Strand::RECEIVING;
}

/* The kernel reads what has arrived, and reads and writes this node's data in the same ranges. */
void Rank::launch_kernel(int ticket)
{
    const mca_coll_gpu_step_t &step = strands_[ticket].step;
    const mca_coll_gpu_range_t first = step.in[0].range, second = step.in[1].range;
    const size_t arrived = first.bytes + second.bytes;
    const size_t moved = arrived + 2 * (arrived - overlap_of(first, second).bytes);

    run_until(clock_ + costs_.kernel + time_to_move(static_cast<double>(moved), costs_.memory_rate),
              kernel_runs_);
    clock_ += costs_.kernel_cpu;
    reducing_ = ticket;
}
