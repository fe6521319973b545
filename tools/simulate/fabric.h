/*
 * The clock, and the flows of bytes on one rail. Each node has a full-duplex card, and only the
 * cards limit a flow. The flows share them by max-min fairness, for which there are two solvers.
 */
#ifndef SIMULATE_FABRIC_H
#define SIMULATE_FABRIC_H

#include "tools/simulate/model.h"

#include <functional>
#include <memory>

class Fabric
{
public:
    using Action = std::function<void()>;

    virtual ~Fabric() = default;
    virtual double now() const = 0;

    /* A time that has passed means now. The action is never called from within this call. */
    virtual void call_at(double time, Action action) = 0;
    virtual void start_flow(int from, int to, size_t bytes, Action at_end) = 0;

    /* Returns when nothing more will happen. */
    virtual void run() = 0;
};

/* SimGrid. At each start or end of a flow it solves again for all flows that are connected with
 * that one, so its work grows with the square of the nodes. A process can have only one. */
std::unique_ptr<Fabric> make_simgrid_fabric(int nodes, double rate);

/* For thousands of nodes. It follows a change only as far as it alters any card's shares. */
std::unique_ptr<Fabric> make_incremental_fabric(int nodes, double rate);

#endif
