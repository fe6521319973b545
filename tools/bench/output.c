#include "coll_gpu_bench.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE = 512
};

static FILE *file;
static char settings[LINE];

const char *output_open(void)
{
    static char error[LINE];

    file = NULL != options.output ? fopen(options.output, "wx") : stdout;
    if (NULL != file) {
        return NULL;
    }
    snprintf(error, sizeof(error), "cannot create %s: %s", options.output,
             EEXIST == errno ? "it exists, and is never overwritten" : strerror(errno));
    return error;
}

/* Returns the length of the field at *list, and moves *list to the next field, or to NULL. */
static int next_field(const char **list)
{
    size_t length = strcspn(*list, ",");
    *list = ',' == (*list)[length] ? *list + length + 1 : NULL;
    return (int) length;
}

/* Flushes each line, so that a run that is killed leaves what it has measured. */
static void write_line(const char *fields, const char *csv_fields)
{
    if (options.csv) {
        fprintf(file, "%s,%s", fields, csv_fields);
    }
    while (!options.csv && NULL != fields) {
        const char *field = fields;
        fprintf(file, " %12.*s", next_field(&fields), field);
    }
    if (EOF == fputc('\n', file) || 0 != fflush(file)) {
        job_abort("cannot write the output: %s", strerror(errno));
    }
}

void output_header(const char *names, const char *setting_names, const char *setting_values)
{
    if (0 != job.rank) {
        return;
    }
    snprintf(settings, sizeof(settings), "%s", setting_values);
    while (!options.csv && NULL != setting_names && NULL != setting_values) {
        const char *name = setting_names, *value = setting_values;
        int name_length = next_field(&setting_names), value_length = next_field(&setting_values);
        if (value_length > 0) {
            fprintf(file, "# %.*s: %.*s\n", name_length, name, value_length, value);
        }
    }
    write_line(names, setting_names);
}

void output_row(const char *format, ...)
{
    char fields[LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fields, sizeof(fields), format, arguments);
    va_end(arguments);
    if (0 == job.rank) {
        write_line(fields, settings);
    }
}
