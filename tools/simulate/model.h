/* The simulated machine. Times are in microseconds and rates in GB/s. Each figure is also an option
 * of the program. */
#ifndef SIMULATE_MODEL_H
#define SIMULATE_MODEL_H

#include <cstddef>

constexpr int RANKS_A_NODE = 8; /* each with a GPU and a card */

struct Cards {
    double rate = 25;   /* each way */
    double latency = 2; /* one way */
};

struct HostCosts {
    double stage = 12;    /* from its start to its end, without its bytes */
    double stage_cpu = 3; /* the part of that in which nothing is polled */
    double link_rate = 450;

    double kernel = 8; /* a reduction from launch to flag, without its bytes */
    double kernel_cpu = 2.5;
    double memory_rate = 3000;

    double post_cpu = 0.5; /* a send or a receive */
};

inline double time_to_move(double bytes, double rate)
{
    return bytes / rate / 1000;
}

#endif
