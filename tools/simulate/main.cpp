/* Simulates one long call between nodes, and prints its schedule and its time as CSV. */
#include "tools/simulate/rank.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <deque>
#include <map>
#include <stdexcept>
#include <string>

constexpr double MIB = 1 << 20;
constexpr size_t UNIT = 128;

struct Collective {
    mca_coll_gpu_division_t sources, destinations;
    int phases;     /* each takes log2 N latencies and sends the data once */
    bool keeps_own; /* a node's own part need not cross its card, so it sends (N - 1) / N */
};

struct Options {
    Collective collective;
    double nodes = 2, rail = 0;
    double simgrid_nodes = 128; /* the most for which SimGrid shares the cards */
    double mib = 1024, slice_mib = 4, room_mib = 20;
    Cards cards;
    HostCosts costs;
};

static Collective collective_named(const std::string &name)
{
    const std::map<std::string, Collective> collectives = {
        {"allreduce", {MCA_COLL_GPU_ALL_HAVE_ALL, MCA_COLL_GPU_ALL_HAVE_ALL, 2, true}},
        {"allgather", {MCA_COLL_GPU_EQUAL_PARTS, MCA_COLL_GPU_ALL_HAVE_ALL, 1, true}},
        {"reduce_scatter", {MCA_COLL_GPU_ALL_HAVE_ALL, MCA_COLL_GPU_EQUAL_PARTS, 1, true}},
        {"bcast", {MCA_COLL_GPU_ONE_HAS_ALL, MCA_COLL_GPU_ALL_HAVE_ALL, 1, false}},
        {"reduce", {MCA_COLL_GPU_ALL_HAVE_ALL, MCA_COLL_GPU_ONE_HAS_ALL, 1, false}},
    };

    if (0 == collectives.count(name)) {
        throw std::invalid_argument("the first argument must be allreduce, allgather, "
                                    "reduce_scatter, bcast or reduce");
    }
    return collectives.at(name);
}

struct Figure {
    const char *name;
    double *value;
    double least, most;
};

static void set_figure(const std::vector<Figure> &figures, const std::string &argument)
{
    std::string names;

    for (const Figure &figure : figures) {
        const std::string prefix = std::string(figure.name) + "=";

        if (0 == argument.rfind(prefix, 0)) {
            const char *text = argument.c_str() + prefix.size();
            char *end;

            *figure.value = std::strtod(text, &end);
            if (end == text || '\0' != *end
                || !(*figure.value >= figure.least && *figure.value <= figure.most)) {
                throw std::invalid_argument(argument + " is not a number from "
                                            + std::to_string(figure.least) + " to "
                                            + std::to_string(figure.most));
            }
            return;
        }
        names += " " + prefix;
    }
    throw std::invalid_argument(argument + " begins with none of" + names);
}

static Options parse(int argc, char **argv)
{
    Options options;
    const std::vector<Figure> figures = {
        {"nodes", &options.nodes, 2, MCA_COLL_GPU_MAX_NODES},
        {"rail", &options.rail, 0, RANKS_A_NODE - 1},
        {"simgrid_nodes", &options.simgrid_nodes, 0, MCA_COLL_GPU_MAX_NODES},
        {"mib", &options.mib, 0.001, 1e6},
        {"slice_mib", &options.slice_mib, 0.001, 1e3},
        {"room_mib", &options.room_mib, 0.004, 1e6},
        {"card_rate", &options.cards.rate, 0.001, 1e9},
        {"latency", &options.cards.latency, 0, 1e6},
        {"stage", &options.costs.stage, 0, 1e6},
        {"stage_cpu", &options.costs.stage_cpu, 0, 1e6},
        {"link_rate", &options.costs.link_rate, 0.001, 1e9},
        {"kernel", &options.costs.kernel, 0, 1e6},
        {"kernel_cpu", &options.costs.kernel_cpu, 0, 1e6},
        {"memory_rate", &options.costs.memory_rate, 0.001, 1e9},
        {"post_cpu", &options.costs.post_cpu, 0, 1e6},
    };

    options.collective = collective_named(argc > 1 ? argv[1] : "");
    for (int i = 2; i < argc; ++i) {
        set_figure(figures, argv[i]);
    }
    if (options.room_mib < 4 * options.slice_mib) {
        throw std::invalid_argument("room_mib must be at least four times slice_mib");
    }
    return options;
}

static mca_coll_gpu_map_t map_in_blocks(int nodes)
{
    std::vector<uint64_t> hosts(static_cast<size_t>(nodes) * RANKS_A_NODE);
    mca_coll_gpu_map_t map;

    for (size_t rank = 0; rank < hosts.size(); ++rank) {
        hosts[rank] = rank / RANKS_A_NODE;
    }
    if (!mca_coll_gpu_map_init(&map, hosts.data(), nodes * RANKS_A_NODE, 0)) {
        throw std::bad_alloc();
    }
    return map;
}

static mca_coll_gpu_schedule_t choose_schedule(const Options &options,
                                               const mca_coll_gpu_map_t &map)
{
    const int ranks = map.nodes * RANKS_A_NODE;
    const auto asked = static_cast<size_t>(options.mib * MIB);
    const bool has_parts = options.collective.sources == MCA_COLL_GPU_EQUAL_PARTS
                           || options.collective.destinations == MCA_COLL_GPU_EQUAL_PARTS;
    const size_t bytes = round_up(asked, sizeof(float) * (has_parts ? ranks : 1));
    mca_coll_gpu_demand_t demand = {};
    mca_coll_gpu_schedule_t schedule;

    demand.map = &map;
    demand.sources = {options.collective.sources, bytes, ranks, 0, nullptr};
    demand.destinations = {options.collective.destinations, bytes, ranks, 0, nullptr};
    demand.unit = UNIT;
    demand.most_slice = static_cast<size_t>(options.slice_mib * MIB);
    demand.most_chunk = SIZE_MAX;
    demand.room = static_cast<size_t>(options.room_mib * MIB);
    mca_coll_gpu_choose_schedule(&schedule, &demand);
    return schedule;
}

static bool uses_simgrid(const Options &options)
{
    return options.nodes <= options.simgrid_nodes;
}

/* All ranks enter at once. Returns when the last one leaves. */
static double simulate(const Options &options, const mca_coll_gpu_schedule_t &schedule)
{
    const int nodes = schedule.demand.map->nodes;
    std::deque<Rank> ranks;
    const std::unique_ptr<Fabric> fabric =
        (uses_simgrid(options) ? make_simgrid_fabric : make_incremental_fabric)(nodes,
                                                                                options.cards.rate);
    Network network(*fabric, nodes, options.cards.latency,
                    [&ranks](const Network::Request &send, const Network::Request &receive) {
                        ranks[send.from].complete_send(send.ticket);
                        ranks[receive.to].complete_receive(receive.ticket);
                    });
    double end = 0;

    for (int node = 0; node < nodes; ++node) {
        ranks
            .emplace_back(schedule, options.costs, *fabric, network, node,
                          static_cast<int>(options.rail))
            .wake();
    }
    fabric->run();
    for (const Rank &rank : ranks) {
        if (!rank.has_returned()) {
            throw std::logic_error("the schedule has deadlocked");
        }
        end = std::max(end, rank.returned_at());
    }
    return end;
}

static double bound(const Options &options, const mca_coll_gpu_schedule_t &schedule)
{
    const double nodes = schedule.demand.map->nodes;
    const double share = options.collective.keeps_own ? (nodes - 1) / nodes : 1;
    const double bytes = share * static_cast<double>(schedule.demand.sources.bytes);

    return options.collective.phases
           * (time_to_move(bytes, RANKS_A_NODE * options.cards.rate)
              + std::log2(nodes) * options.cards.latency);
}

static const char *name_of(mca_coll_gpu_schedule_kind_t kind)
{
    return MCA_COLL_GPU_SCHEDULE_HALVING == kind ? "halving"
           : MCA_COLL_GPU_SCHEDULE_RING == kind  ? "ring"
                                                 : "trees";
}

int main(int argc, char **argv)
{
    try {
        const Options options = parse(argc, argv);
        mca_coll_gpu_map_t map = map_in_blocks(static_cast<int>(options.nodes));
        const mca_coll_gpu_schedule_t schedule = choose_schedule(options, map);
        const double time = simulate(options, schedule), least = bound(options, schedule);

        std::printf("collective,nodes,bytes,card_rate,schedule,slice_bytes,strands,window,"
                    "solver,simulated_us,bound_us,percent\n"
                    "%s,%d,%zu,%g,%s,%zu,%d,%d,%s,%.1f,%.1f,%.1f\n",
                    argv[1], map.nodes, schedule.demand.sources.bytes, options.cards.rate,
                    name_of(schedule.kind), schedule.slice_bytes, schedule.strands, schedule.window,
                    uses_simgrid(options) ? "simgrid" : "incremental", time, least,
                    100 * least / time);
        mca_coll_gpu_map_free(&map);
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "simulate: %s\n", error.what());
        return 2;
    }
}
