// The stage that completes the samples of system calls: it names their descriptors, puts each
// signature before its first use, and adds the calls that only a sweep finds.
#pragma once

#include "capture/stages/stage.h"
#include "capture/syscalls/syscall_tracer.h"

// `tracer` is NULL if the samples are the kernel's own.
struct stage *syscalls_create(const struct capture_plan *plan, struct syscall_tracer *tracer,
			      const struct recording *recording, struct notes *notes,
			      struct stage *next);
