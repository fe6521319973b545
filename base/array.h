/* Arrays that grow with the highest index that has been used. */
#ifndef MCA_COLL_GPU_BASE_ARRAY_H
#define MCA_COLL_GPU_BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Makes sure that an array has an element `index`. `pointer` is the address of the pointer to the
 * array, which has *count elements of that size. New ones are zero. Returns false if there is no
 * memory. */
static inline bool mca_coll_gpu_array_reach(void *pointer, int *count, size_t size, int index)
{
    char *array;

    if (index < *count) {
        return true;
    }
    memcpy(&array, pointer, sizeof(array));
    if (NULL == (array = reallocarray(array, 2 * index + 1, size))) {
        return false;
    }
    memset(array + *count * size, 0, (2 * index + 1 - *count) * size);
    memcpy(pointer, &array, sizeof(array));
    *count = 2 * index + 1;
    return true;
}

#endif
