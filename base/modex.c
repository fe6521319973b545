#include "base/modex.h"

#include <string.h>

void mca_coll_gpu_modex_publish(const char *key, const char *text)
{
    __attribute__((unused)) int rc; /* a failure shows as a text that is missing */

    if (mca_coll_gpu_has_launcher()) {
        OPAL_MODEX_SEND_STRING(rc, MCA_COLL_GPU_PMIX_GLOBAL, (char *) key, (void *) text,
                               strlen(text) + 1);
    }
}

char *mca_coll_gpu_modex_look_up(opal_process_name_t process, const char *key)
{
    uint8_t *text = NULL;
    size_t bytes = 0;
    int rc;

    OPAL_MODEX_RECV_STRING(rc, key, &process, &text, &bytes);
    return OPAL_SUCCESS == rc && 0 != bytes ? (char *) text : NULL;
}
