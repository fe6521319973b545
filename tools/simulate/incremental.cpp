#include "tools/simulate/fabric.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

/* Shares are fractions of a card's rate. Those that differ by less than this count as equal. */
constexpr double TOLERANCE = 1e-9;

class IncrementalFabric : public Fabric
{
public:
    IncrementalFabric(int nodes, double rate)
        : ports_(2 * static_cast<size_t>(nodes)), byte_time_(time_to_move(1, rate))
    {
    }

    double now() const override
    {
        return now_;
    }

    void call_at(double time, Action action) override
    {
        schedule(add_job(std::move(action)), std::max(time, now_));
    }

    void start_flow(int from, int to, size_t bytes, Action at_end) override;
    void run() override;

private:
    /* A timer, or a flow if it has a share. */
    struct Job {
        Action at_end;
        double ends_at = 0;
        uint64_t event = 0; /* the number of its latest event, which voids the earlier ones */
        int ports[2] = {};
        double share = 0;
    };

    struct Event {
        double time;
        uint64_t number;
        size_t job;

        bool operator<(const Event &other) const
        {
            return time != other.time ? time > other.time : number > other.number;
        }
    };

    struct Crossing {
        size_t job;
        int other_port;
    };

    /* One direction of a card. A flow's share is the lesser offer of its two ports. */
    struct Port {
        std::vector<Crossing> flows;
        double offer = 1;
        bool is_queued = false;
    };

    size_t add_job(Action at_end);
    void schedule(size_t job, double time);
    double offer_of(const Port &port);
    void queue(int port);
    void share_again(const int (&ports)[2]);
    void end_flow(size_t job);

    std::vector<Port> ports_;
    std::vector<int> queue_;
    std::vector<double> limits_;
    double byte_time_, now_ = 0;
    std::vector<Job> jobs_;
    std::vector<size_t> free_jobs_;
    std::priority_queue<Event> events_;
    uint64_t last_event_ = 0;
};

size_t IncrementalFabric::add_job(Action at_end)
{
    if (free_jobs_.empty()) {
        free_jobs_.push_back(jobs_.size());
        jobs_.emplace_back();
    }
    const size_t job = free_jobs_.back();

    free_jobs_.pop_back();
    jobs_[job] = {std::move(at_end)};
    return job;
}

void IncrementalFabric::schedule(size_t job, double time)
{
    jobs_[job].ends_at = time;
    jobs_[job].event = ++last_event_;
    events_.push({time, last_event_, job});
}

/* Flows that their other ports hold back keep what they have, and the others divide the rest. */
double IncrementalFabric::offer_of(const Port &port)
{
    double rest = 1, offer = port.flows.empty() ? 1 : 0;

    limits_.clear();
    for (const Crossing &flow : port.flows) {
        limits_.push_back(ports_[flow.other_port].offer);
    }
    std::sort(limits_.begin(), limits_.end());
    for (size_t held = 0; held < limits_.size(); rest -= limits_[held++]) {
        offer = std::max(offer, rest / static_cast<double>(limits_.size() - held));
    }
    return offer;
}

void IncrementalFabric::queue(int port)
{
    if (!std::exchange(ports_[port].is_queued, true)) {
        queue_.push_back(port);
    }
}

/* Revises offers until none changes, which is the case only at the max-min shares. Then it
 * stretches or shortens what is left of each flow whose share has changed. */
void IncrementalFabric::share_again(const int (&ports)[2])
{
    queue_.clear();
    queue(ports[0]);
    queue(ports[1]);
    for (size_t next = 0; next < queue_.size();) {
        Port &port = ports_[queue_[next++]];
        const double offer = offer_of(port);

        port.is_queued = false;
        if (std::abs(offer - port.offer) > TOLERANCE) {
            port.offer = offer;
            for (const Crossing &flow : port.flows) {
                queue(flow.other_port);
            }
        }
    }
    for (const int port : queue_) {
        for (const Crossing &crossing : ports_[port].flows) {
            Job &flow = jobs_[crossing.job];
            const double share = std::min(ports_[port].offer, ports_[crossing.other_port].offer);

            if (std::abs(share - flow.share) > TOLERANCE) {
                schedule(crossing.job, now_ + (flow.ends_at - now_) * flow.share / share);
                flow.share = share;
            }
        }
    }
}

void IncrementalFabric::start_flow(int from, int to, size_t bytes, Action at_end)
{
    const size_t job = add_job(std::move(at_end));
    const int out = 2 * from, in = 2 * to + 1;
    Job &flow = jobs_[job];

    ports_[out].flows.push_back({job, in});
    ports_[in].flows.push_back({job, out});
    flow.ports[0] = out;
    flow.ports[1] = in;
    flow.share = 1;
    schedule(job, now_ + static_cast<double>(bytes) * byte_time_);
    share_again(flow.ports);
}

void IncrementalFabric::end_flow(size_t job)
{
    for (const int port : jobs_[job].ports) {
        std::vector<Crossing> &flows = ports_[port].flows;

        flows.erase(std::find_if(flows.begin(), flows.end(),
                                 [job](const Crossing &flow) { return flow.job == job; }));
    }
    share_again(jobs_[job].ports);
}

void IncrementalFabric::run()
{
    while (!events_.empty()) {
        const Event event = events_.top();

        events_.pop();
        if (event.number != jobs_[event.job].event) {
            continue;
        }
        const Action at_end = std::move(jobs_[event.job].at_end);

        now_ = event.time;
        if (0 != jobs_[event.job].share) {
            end_flow(event.job);
        }
        free_jobs_.push_back(event.job);
        at_end();
    }
}

std::unique_ptr<Fabric> make_incremental_fabric(int nodes, double rate)
{
    return std::make_unique<IncrementalFabric>(nodes, rate);
}
