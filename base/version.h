/* The release of coll/gpu. The component, the tools, configure and the RPM spec take it from here,
 * and test/driver/release.py holds debian/changelog to it. */
#ifndef MCA_COLL_GPU_VERSION_H
#define MCA_COLL_GPU_VERSION_H

/* configure.ac reads these three lines, in this order. */
#define MCA_COLL_GPU_VERSION_MAJOR 0
#define MCA_COLL_GPU_VERSION_MINOR 2
#define MCA_COLL_GPU_VERSION_PATCH 0

#endif
