// PHP's frames, for builds that are not thread-safe: the command line, php-fpm and Apache's module.
#pragma once

#include "runtime/php/layout.h"
#include "runtime/runtime.h"

extern const struct runtime php_runtime;

// The part of attaching that needs no file, which is where tests begin.
void php_set_up(struct runtime_process *process, const struct php_config *config);
