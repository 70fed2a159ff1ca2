#include "runtime/runtime.h"

extern const struct runtime python_runtime;
extern const struct runtime node_runtime;

const struct runtime *const runtime_table[] = {
	&python_runtime,
	&node_runtime,
	NULL,
};
