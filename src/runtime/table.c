#include "runtime/runtime.h"

extern const struct runtime python_runtime;

const struct runtime *const runtime_table[] = {
	&python_runtime,
	NULL,
};
