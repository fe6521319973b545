#include "tools/simulate/fabric.h"

#include <algorithm>
#include <simgrid/kernel/Timer.hpp>
#include <simgrid/s4u.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace s4u = simgrid::s4u;

class SimGridFabric : public Fabric
{
public:
    SimGridFabric(int nodes, double rate);

    double now() const override
    {
        return s4u::Engine::get_clock() * 1e6;
    }

    void call_at(double time, Action action) override
    {
        simgrid::kernel::timer::Timer::set(std::max(time / 1e6, s4u::Engine::get_clock()),
                                           std::move(action));
    }

    void start_flow(int from, int to, size_t bytes, Action at_end) override
    {
        const s4u::CommPtr comm = s4u::Comm::sendto_async(hosts_[from], hosts_[to], bytes);

        flows_[comm.get()] = {comm, std::move(at_end)};
    }

    void run() override
    {
        engine_.run();
    }

private:
    struct Flow {
        s4u::CommPtr comm;
        Action at_end;
    };

    s4u::Engine engine_{"simulate"};
    std::vector<s4u::Host *> hosts_;
    std::unordered_map<const s4u::Activity *, Flow> flows_;
};

SimGridFabric::SimGridFabric(int nodes, double rate)
{
    /* SimGrid's defaults add corrections that were fitted to TCP. */
    xbt_log_control_set("root.threshold:warning");
    s4u::Engine::set_config("network/model:CM02");
    s4u::Engine::set_config("network/crosstraffic:0");

    s4u::NetZone *zone = s4u::create_star_zone("rail");

    for (int node = 0; node < nodes; ++node) {
        const std::string name = std::to_string(node);
        const s4u::Link *card = zone->create_split_duplex_link(name, rate * 1e9)->seal();

        hosts_.push_back(zone->create_host("node" + name, 1)->seal());
        zone->add_route(hosts_.back()->get_netpoint(), nullptr, nullptr, nullptr,
                        {{card, s4u::LinkInRoute::Direction::UP}}, true);
    }
    zone->seal();

    /* SimGrid still uses the flow when it reports its end, so we let go of it afterwards. */
    s4u::Activity::on_completion_cb([this](const s4u::Activity &comm) {
        call_at(0, [this, key = &comm] { flows_.extract(key).mapped().at_end(); });
    });
}

std::unique_ptr<Fabric> make_simgrid_fabric(int nodes, double rate)
{
    return std::make_unique<SimGridFabric>(nodes, rate);
}
