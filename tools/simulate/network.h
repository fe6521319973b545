/* What MPI and RDMA add to flows of bytes: matching by tag, the rendezvous, and connections whose
 * messages flow one at a time, in the order in which they were matched. */
#ifndef SIMULATE_NETWORK_H
#define SIMULATE_NETWORK_H

#include "tools/simulate/fabric.h"

#include <unordered_map>
#include <vector>

class Network
{
public:
    /* A send or a receive. */
    struct Request {
        int from, to, tag;
        int ticket; /* by which its rank knows it */
        size_t bytes;
        double posted_at;
    };

    using Completion = std::function<void(const Request &send, const Request &receive)>;

    Network(Fabric &fabric, int nodes, double latency, Completion complete);

    void send(const Request &request);
    void receive(const Request &request);

private:
    struct Message {
        Request send, receive;
    };

    /* Each is oldest first. */
    struct Connection {
        std::vector<Request> sends, receives; /* unmatched */
        std::vector<Message> matched;         /* the first is flowing, or will be next */
    };

    void match(Connection &connection, const Message &message);
    void await_flow(Connection &connection);
    void start_flow(Connection &connection);
    void end_flow(Connection &connection);

    Fabric &fabric_;
    double latency_;
    Completion complete_;
    std::vector<std::unordered_map<int, Connection>> connections_; /* by sender and receiver */
};

#endif
