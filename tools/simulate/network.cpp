#include "tools/simulate/network.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

/* The request to send, the answer to it, and the way of the first byte. */
constexpr int RENDEZVOUS_LATENCIES = 3;

Network::Network(Fabric &fabric, int nodes, double latency, Completion complete)
    : fabric_(fabric), latency_(latency), complete_(std::move(complete)), connections_(nodes)
{
}

static std::optional<Network::Request> take(std::vector<Network::Request> &unmatched, int tag)
{
    const auto found = std::find_if(unmatched.begin(), unmatched.end(),
                                    [tag](const auto &request) { return request.tag == tag; });

    if (unmatched.end() == found) {
        return std::nullopt;
    }
    const Network::Request request = *found;

    unmatched.erase(found);
    return request;
}

void Network::send(const Request &request)
{
    Connection &connection = connections_[request.from][request.to];

    if (const auto other = take(connection.receives, request.tag)) {
        match(connection, {request, *other});
    } else {
        connection.sends.push_back(request);
    }
}

void Network::receive(const Request &request)
{
    Connection &connection = connections_[request.from][request.to];

    if (const auto other = take(connection.sends, request.tag)) {
        match(connection, {*other, request});
    } else {
        connection.receives.push_back(request);
    }
}

void Network::match(Connection &connection, const Message &message)
{
    if (message.send.bytes != message.receive.bytes) {
        throw std::logic_error("a receive differs in length from its send");
    }
    connection.matched.push_back(message);
    if (1 == connection.matched.size()) {
        await_flow(connection);
    }
}

/* A message's rendezvous goes on while those before it flow. */
void Network::await_flow(Connection &connection)
{
    const Message &next = connection.matched.front();
    const double ready_at =
        std::max(next.send.posted_at, next.receive.posted_at) + RENDEZVOUS_LATENCIES * latency_;

    if (ready_at <= fabric_.now()) {
        start_flow(connection);
    } else {
        fabric_.call_at(ready_at, [this, &connection] { start_flow(connection); });
    }
}

void Network::start_flow(Connection &connection)
{
    const Request &send = connection.matched.front().send;

    fabric_.start_flow(send.from, send.to, send.bytes,
                       [this, &connection] { end_flow(connection); });
}

void Network::end_flow(Connection &connection)
{
    const Message message = connection.matched.front();

    connection.matched.erase(connection.matched.begin());
    if (!connection.matched.empty()) {
        await_flow(connection);
    }
    complete_(message.send, message.receive);
}
