#include "base/rules.h"

#include "base/limits.h"
#include "base/sizes.h"

#include <string.h>

static const char blanks[] = MCA_COLL_GPU_BLANKS;

/* Reads a size and the colon after it. */
static bool take_number(const char **at, size_t *number)
{
    if (!mca_coll_gpu_take_size(at, number) || ':' != **at) {
        return false;
    }
    ++*at;
    return true;
}

static bool take_algorithm(const char **at, int last, int *algorithm)
{
    const char *name = *at + strspn(*at, blanks);
    const size_t length = strcspn(name, "," MCA_COLL_GPU_BLANKS);

    *at = name + length + strspn(name + length, blanks);
    for (*algorithm = 0; *algorithm <= last; ++*algorithm) {
        const char *known = mca_coll_gpu_algorithm_names[*algorithm];

        if (strlen(known) == length && 0 == strncasecmp(name, known, length)) {
            return MCA_COLL_GPU_HOST != *algorithm && (',' == **at || '\0' == **at);
        }
    }
    return false;
}

const char *mca_coll_gpu_rules_parse(mca_coll_gpu_rules_t *rules, const char *text, int last)
{
    rules->count = 0;
    for (const char *at = NULL != text ? text : ""; '\0' != at[strspn(at, blanks)];
         at += ',' == *at) {
        const char *const first = at;
        __typeof__(*rules->rule) *rule = &rules->rule[rules->count];
        size_t ranks;

        if (MCA_COLL_GPU_MAX_RULES == rules->count || !take_number(&at, &ranks) || 0 == ranks
            || ranks > MCA_COLL_GPU_MAX_RANKS || !take_number(&at, &rule->bytes)
            || !take_algorithm(&at, last, &rule->algorithm)) {
            return first;
        }
        rule->ranks = (int) ranks;
        ++rules->count;
    }
    return NULL;
}

int mca_coll_gpu_rules_choose(const mca_coll_gpu_rules_t *rules, int ranks, size_t bytes)
{
    int algorithm = MCA_COLL_GPU_AUTO;
    size_t from = 0;

    for (int i = 0; i < rules->count; ++i) {
        if (ranks == rules->rule[i].ranks && bytes >= rules->rule[i].bytes
            && rules->rule[i].bytes >= from) {
            from = rules->rule[i].bytes;
            algorithm = rules->rule[i].algorithm;
        }
    }
    return algorithm;
}
