/* What the user has typed for the parameters, on the command line or in Open MPI's files. */
#ifndef MCA_COLL_GPU_BASE_PARAM_TEXT_H
#define MCA_COLL_GPU_BASE_PARAM_TEXT_H

#include "base/compat.h"

/* Before the parameters are registered. Open MPI refuses a name or a truth value with a blank after
 * it, as in a file with Windows line ends. This puts such values in the environment, trimmed. */
void mca_coll_gpu_trim_params(void);

/* The text of a registered parameter, or NULL if the user has given none. */
const char *mca_coll_gpu_param_text(int index);

/* Reads a number into a variable of that type. Returns false if the text is anything else. */
bool mca_coll_gpu_parse_number(const char *text, mca_base_var_type_t type, void *value);

/* Open MPI ignores a name that no component has registered. This warns of those that begin as ours
 * do, in one message, and of parameter files that Open MPI cannot read: those in UTF-16, and
 * those whose lines end in a carriage return alone. */
void mca_coll_gpu_warn_of_unknown_params(void);

#endif
