/* Texts that a process publishes at start-up, and that any other can look up without its help. */
#ifndef MCA_COLL_GPU_BASE_MODEX_H
#define MCA_COLL_GPU_BASE_MODEX_H

#include "base/compat.h"

/* While the component is being opened. It does nothing outside a job. */
void mca_coll_gpu_modex_publish(const char *key, const char *text);

/* NULL if that process has published none. The caller frees the text. */
char *mca_coll_gpu_modex_look_up(opal_process_name_t process, const char *key);

#endif
