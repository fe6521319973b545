#include "base/algorithm_names.h"

const char *const mca_coll_gpu_algorithm_names[] = {"auto", "oneshot", "direct", "host",
                                                    "ring", "bcast",   "below"};
