#include "base/resume.h"

_Thread_local bool mca_coll_gpu_on_helper_thread;
