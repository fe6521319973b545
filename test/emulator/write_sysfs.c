/*
 * write_sysfs DIRECTORY: writes what Linux's sysfs would say about the emulated node, that is, the
 * amdkfd driver's topology and the PCI tree.
 */
#include "node.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NODES "class/kfd/kfd/topology/nodes"
#define PATH 256
/* The first nodes are the CPUs, one for each half. */
#define CPUS 2

enum link_type {
    HYPERTRANSPORT = 1,
    PCIE = 2,
    XGMI = 11,
};

/* A node's io_links or p2p_links. */
struct links {
    const char *directory;
    int node, count;
};

static void check(bool good, const char *path)
{
    if (!good) {
        emu_refuse("cannot write %s: %s", path, strerror(errno));
    }
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path, '/'); NULL != slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        check(0 == mkdir(path, 0755) || EEXIST == errno, path);
        *slash = '/';
    }
}

__attribute__((format(printf, 3, 4))) static void put(const char *directory, const char *name,
                                                      const char *format, ...)
{
    char path[2 * PATH];
    snprintf(path, sizeof(path), "%s/%s", directory, name);
    make_parents(path);
    FILE *file = fopen(path, "w");
    check(NULL != file, path);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    check(0 == fclose(file), path);
}

static void add_link(struct links *links, int to, enum link_type type, int weight, int bandwidth)
{
    char directory[PATH];
    snprintf(directory, PATH, NODES "/%d/%s/%d", links->node, links->directory, links->count++);
    put(directory, "properties",
        "type %d\nversion_major 0\nversion_minor 0\nnode_from %d\nnode_to %d\nweight %d\n"
        "min_latency 0\nmax_latency 0\nmin_bandwidth %d\nmax_bandwidth %d\n"
        "recommended_transfer_size 0\nflags 1\n",
        type, links->node, to, weight, bandwidth, bandwidth);
}

static void put_node(const struct links *io, int p2p_count, int simds, int location)
{
    char directory[PATH];
    snprintf(directory, PATH, NODES "/%d", io->node);
    put(directory, "gpu_id", "%d\n", simds > 0 ? 1000 + location : 0);
    put(directory, "properties",
        "cpu_cores_count %d\nsimd_count %d\nio_links_count %d\np2p_links_count %d\n"
        "vendor_id %d\nlocation_id %d\ndomain 0\n",
        simds > 0 ? 0 : 1, simds, io->count, p2p_count, simds > 0 ? 0x1002 : 0, location);
}

static void write_cpu(int cpu)
{
    struct links io = {"io_links", cpu, 0};
    add_link(&io, 1 - cpu, HYPERTRANSPORT, 32, 0);
    for (int gpu = 0; gpu < emu_config()->gpus; gpu++) {
        if (emu_pci_of(gpu).half == cpu) {
            add_link(&io, CPUS + gpu, PCIE, 20, 32000);
        }
    }
    put_node(&io, 0, 0, 0);
}

static void write_gpu(int gpu)
{
    struct emu_pci pci = emu_pci_of(gpu);
    struct links io = {"io_links", CPUS + gpu, 0}, p2p = {"p2p_links", CPUS + gpu, 0};
    add_link(&io, pci.half, PCIE, 20, 32000);
    for (int peer = 0; peer < emu_config()->gpus; peer++) {
        char link = emu_config()->link[gpu][peer];
        if (EMU_LINK_PCIE == link) {
            add_link(&p2p, CPUS + peer, PCIE, emu_pci_of(peer).half == pci.half ? 40 : 72, 32000);
        } else if (EMU_LINK_ROUTED == link) {
            add_link(&io, CPUS + peer, XGMI, 30, 0);
        } else if (EMU_LINK_NONE != link) {
            add_link(&io, CPUS + peer, XGMI, emu_config()->partitions > 1 ? 41 : 15,
                     50000 * (link - '0'));
        }
    }
    char peers[PATH];
    snprintf(peers, PATH, NODES "/%d/p2p_links/", p2p.node);
    make_parents(peers);
    put_node(&io, p2p.count, 4 * emu_config()->multiprocessors, pci.bus << 8 | pci.function);
    /* The other partitions are not devices of the PCI tree. */
    if (0 != pci.function) {
        return;
    }

    char target[PATH], name[PATH];
    snprintf(target, PATH,
             "../../../devices/pci0000:%02x/0000:%02x:%02x.0/0000:%02x:00.0/0000:%02x:%02x.0/"
             "0000:%02x:00.0",
             pci.root_bus, pci.root_bus, pci.root_port, pci.switch_bus, pci.switch_bus + 1,
             pci.switch_port, pci.bus);
    const char *device = target + strlen("../../../");
    put(device, "vendor", "0x1002\n");
    put(device, "numa_node", "%d\n", pci.half);
    snprintf(name, PATH, "bus/pci/devices/0000:%02x:00.0", pci.bus);
    make_parents(name);
    check(0 == symlink(target, name), name);
}

int main(int argc, char **argv)
{
    if (2 != argc) {
        emu_refuse("usage: write_sysfs DIRECTORY");
    }
    check((0 == mkdir(argv[1], 0755) || EEXIST == errno) && 0 == chdir(argv[1]), argv[1]);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        write_cpu(cpu);
    }
    for (int gpu = 0; gpu < emu_config()->gpus; gpu++) {
        write_gpu(gpu);
    }
    return 0;
}
