#include "base/sizes.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool mca_coll_gpu_take_size(const char **at, size_t *size)
{
    static const char units[] = "KMG";
    const char *digits = *at + strspn(*at, MCA_COLL_GPU_BLANKS);
    char *end;
    const size_t number = strtoull(digits, &end, 0 == strncasecmp(digits, "0x", 2) ? 16 : 10);

    end += strspn(end, MCA_COLL_GPU_BLANKS);
    const char *unit = '\0' != *end ? strchr(units, toupper((unsigned char) *end)) : NULL;
    const int shift = NULL != unit ? 10 * (int) (unit - units + 1) : 0;

    if (NULL != unit) {
        end += 'I' == toupper((unsigned char) end[1]) ? 2 : 1;
    }
    end += 'B' == toupper((unsigned char) *end);
    *at = end + strspn(end, MCA_COLL_GPU_BLANKS);
    *size = number << shift;
    return isdigit((unsigned char) *digits) && number < SIZE_MAX >> shift;
}
