#include "runtime/runtime.h"

extern const struct runtime python_runtime;
extern const struct runtime hotspot_runtime;
extern const struct runtime node_runtime;
extern const struct runtime ruby_runtime;
extern const struct runtime php_runtime;

const struct runtime *const runtime_table[] = {
	&python_runtime, &hotspot_runtime, &node_runtime, &ruby_runtime, &php_runtime, NULL,
};
