/* Sizes as people type them, such as 4096, 48K or 48 KiB. */
#ifndef MCA_COLL_GPU_BASE_SIZES_H
#define MCA_COLL_GPU_BASE_SIZES_H

#include <stdbool.h>
#include <stddef.h>

/* What may stand around a value. A file with Windows line ends leaves a carriage return. */
#define MCA_COLL_GPU_BLANKS " \t\r"

/* Reads a size and the blanks around it, and moves *at past them. A leading zero does not make it
 * octal. Returns false if there is no number, or if it is too large. */
bool mca_coll_gpu_take_size(const char **at, size_t *size);

#endif
