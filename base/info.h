/* A communicator's info keys, whose interface changed with Open MPI 5. */
#ifndef MCA_COLL_GPU_BASE_INFO_H
#define MCA_COLL_GPU_BASE_INFO_H

#include "base/compat.h"
#include "opal/util/info_subscriber.h"

#if OMPI_MAJOR_VERSION < 5
typedef char *mca_coll_gpu_info_text_t;
#else
typedef const char *mca_coll_gpu_info_text_t;
#endif

/* Copies the value of a key, cut short if need be. Returns whether there is one. */
static inline bool mca_coll_gpu_info_get(opal_info_t *info, const char *key, char *value, int size)
{
    int found = 0;

    if (NULL == info) {
        return false;
    }
#if OMPI_MAJOR_VERSION < 5
    opal_info_get(info, key, size - 1, value, &found);
#else
    opal_cstring_t *text;

    opal_info_get(info, key, &text, &found);
    if (found) {
        snprintf(value, size, "%s", text->string);
        OBJ_RELEASE(text);
    }
#endif
    return found;
}

#endif
