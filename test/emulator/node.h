/*
 * The emulated node, as the environment describes it. Read once a process, on first use.
 */
#ifndef EMU_NODE_H
#define EMU_NODE_H

#include "emulator.h"

/* A link is one of these, or '1' to '9' for that many xGMI links. */
enum {
    EMU_LINK_NONE = '.',
    EMU_LINK_PCIE = 'p',
    EMU_LINK_ROUTED = 'x', /* xGMI by way of another GPU */
};

enum emu_corruption {
    EMU_INTACT,
    EMU_FLIP,
    EMU_DROP,
};

struct emu_config {
    int gpus;
    char link[EMU_MAX_GPUS][EMU_MAX_GPUS];
    int visible;
    int physical[EMU_MAX_GPUS]; /* by ordinal */
    int first_device;           /* the ordinal that is current in a new thread */
    int partitions;             /* GPUs that share a PCI device */
    int multiprocessors;
    int max_threads;
    int release; /* of ROCm, whose habits apply: 602 is 6.2 */
    bool large_bar;
    bool fine_grain; /* whether GPUs have such memory */
    bool xnack;
    uint64_t seed;
    uint64_t node;          /* tells this host from others */
    int first_launch_delay; /* in seconds */
    bool faulty;            /* whether faults apply to this rank */
    enum emu_corruption corruption;
};

/* Where a GPU sits on PCI: below a root port, a switch, and one of the switch's two ports. */
struct emu_pci {
    int half, root_bus, root_port, switch_bus, switch_port, bus, function;
};

const struct emu_config *emu_config(void);
struct emu_pci emu_pci_of(int gpu);

/* Ends the process for a bad setting. */
_Noreturn void emu_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
