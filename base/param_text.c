#include "base/param_text.h"

#include "base/messages.h"
#include "base/numbers.h"
#include "base/sizes.h"
#include "opal/mca/base/mca_base_vari.h"
#include "opal/util/argv.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *mca_coll_gpu_param_text(int index)
{
    const mca_base_var_t *variable;
    char name[128];

    if (OPAL_SUCCESS != mca_base_var_get(index, &variable)) {
        return NULL;
    }
    if (MCA_BASE_VAR_SOURCE_ENV == variable->mbv_source) {
        snprintf(name, sizeof(name), OPAL_MCA_PREFIX "%s", variable->mbv_full_name);
        return getenv(name);
    }
    const mca_base_var_file_value_t *line = variable->mbv_file_value;
    if (NULL == line) {
        return NULL;
    }
    return NULL != line->mbvfv_value ? line->mbvfv_value : "";
}

bool mca_coll_gpu_parse_number(const char *text, mca_base_var_type_t type, void *value)
{
    size_t size;

    if (MCA_BASE_VAR_TYPE_DOUBLE == type) {
        char *end;

        *(double *) value = strtod(text, &end);
        return end != text && '\0' == end[strspn(end, MCA_COLL_GPU_BLANKS)];
    }
    text += strspn(text, MCA_COLL_GPU_BLANKS);
    const bool negative = '-' == *text;

    text += negative || '+' == *text;
    if (!mca_coll_gpu_take_size(&text, &size) || '\0' != *text) {
        return false;
    }
    if (MCA_BASE_VAR_TYPE_SIZE_T == type) {
        *(size_t *) value = size;
        return !negative;
    }
    if (size <= INT_MAX) {
        *(int *) value = negative ? -(int) size : (int) size;
    }
    return size <= INT_MAX;
}

/* Parameters that list files of parameters. The second is what mpirun --tune sets. */
static const char *const file_lists[] = {"mca_base_param_files", "mca_base_envar_file_prefix"};

/* The caller frees them. There may be none. */
static char **paths_in(const char *list_name)
{
    char **list = NULL;
    int index;

    if (OPAL_SUCCESS != mca_base_var_find_by_name(list_name, &index)
        || OPAL_SUCCESS != mca_base_var_get_value(index, (void *) &list, NULL, NULL) || NULL == list
        || NULL == *list) {
        return NULL;
    }
    return opal_argv_split(*list, NULL != strchr(*list, ',') ? ',' : ':');
}

/* Open MPI keeps what it has read from its files to itself, so this has it read them again. The
 * first file of a list prevails. */
static void read_files(opal_list_t *lines, const char *list_name)
{
    char **paths = paths_in(list_name);

    for (int i = opal_argv_count(paths) - 1; i >= 0; --i) {
        mca_base_parse_paramfile(paths[i], lines);
    }
    opal_argv_free(paths);
}

static bool is_ours(const char *name)
{
    return 0 == strncasecmp(name, "coll_gpu_", strlen("coll_gpu_"));
}

/* Each setting whose name begins as ours do, as NAME=VALUE. Those that prevail come last. */
static char **list_settings(void)
{
    mca_base_var_file_value_t *line;
    char **settings = NULL, *text;
    opal_list_t lines;

    OBJ_CONSTRUCT(&lines, opal_list_t);
    for (int i = 0; i < MCA_COLL_GPU_COUNT(file_lists); ++i) {
        read_files(&lines, file_lists[i]);
    }
    OPAL_LIST_FOREACH (line, &lines, mca_base_var_file_value_t) {
        if (is_ours(line->mbvfv_var)
            && asprintf(&text, "%s=%s", line->mbvfv_var,
                        NULL != line->mbvfv_value ? line->mbvfv_value : "")
                   >= 0) {
            opal_argv_append_nosize(&settings, text);
            free(text);
        }
    }
    OPAL_LIST_DESTRUCT(&lines);
    for (char **variable = environ; NULL != *variable; ++variable) {
        if (0 == strncmp(*variable, OPAL_MCA_PREFIX, strlen(OPAL_MCA_PREFIX))
            && is_ours(*variable + strlen(OPAL_MCA_PREFIX))) {
            opal_argv_append_nosize(&settings, *variable + strlen(OPAL_MCA_PREFIX));
        }
    }
    return settings;
}

void mca_coll_gpu_trim_params(void)
{
    char **settings = list_settings();

    for (int i = 0; i < opal_argv_count(settings); ++i) {
        char *typed = settings[i], *variable;
        const char *name = strsep(&typed, "=");

        if (NULL == typed || asprintf(&variable, OPAL_MCA_PREFIX "%s", name) < 0) {
            continue;
        }
        const size_t typed_length = strlen(typed);
        char *value = typed + strspn(typed, MCA_COLL_GPU_BLANKS), *end = typed + typed_length;

        while (end > value && NULL != strchr(MCA_COLL_GPU_BLANKS, end[-1])) {
            *--end = '\0';
        }
        /* A clean value from the environment replaces one that was just put there from a file. */
        const char *present = getenv(variable);

        if (strlen(value) != typed_length || (NULL != present && 0 != strcmp(present, value))) {
            setenv(variable, value, 1);
        }
        free(variable);
    }
    opal_argv_free(settings);
}

/* The help topic for a file that Open MPI cannot split into settings, or NULL. */
static const char *fault_of_file(const char *path)
{
    FILE *file = fopen(path, "re");
    char head[4096] = "";

    if (NULL == file) {
        return NULL;
    }
    const size_t bytes = fread(head, 1, sizeof(head) - 1, file);

    fclose(file);
    if (0 == memcmp(head, "\xff\xfe", 2) || 0 == memcmp(head, "\xfe\xff", 2)) {
        return "file in UTF-16";
    }
    /* A single line does no harm, whatever ends it. */
    const size_t first_line = strcspn(head, "\r");

    return NULL == strchr(head, '\n') && first_line + 1 < bytes ? "file with carriage returns"
                                                                : NULL;
}

/* Open MPI's own errors do not say what is wrong with such files. */
static void warn_of_unreadable_files(const char *list_name)
{
    char **paths = paths_in(list_name);

    for (int i = 0; i < opal_argv_count(paths); ++i) {
        const char *topic = fault_of_file(paths[i]);

        if (NULL != topic) {
            mca_coll_gpu_help(topic, paths[i]);
        }
    }
    opal_argv_free(paths);
}

void mca_coll_gpu_warn_of_unknown_params(void)
{
    char **settings = list_settings(), **unknown = NULL;
    int index;

    for (int i = 0; i < MCA_COLL_GPU_COUNT(file_lists); ++i) {
        warn_of_unreadable_files(file_lists[i]);
    }
    for (int i = 0; i < opal_argv_count(settings); ++i) {
        settings[i][strcspn(settings[i], "=")] = '\0';
        if (OPAL_SUCCESS != mca_base_var_find_by_name(settings[i], &index)) {
            opal_argv_append_unique_nosize(&unknown, settings[i], false);
        }
    }
    opal_argv_free(settings);
    if (NULL != unknown) {
        char *names = opal_argv_join(unknown, ' ');

        mca_coll_gpu_help("unknown parameter", names);
        free(names);
        opal_argv_free(unknown);
    }
}
