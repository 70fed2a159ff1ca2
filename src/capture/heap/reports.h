// A stage that turns the preloaded library's reports into heap-alloc samples and releases.
#pragma once

#include "base/notes.h"
#include "capture/host.h"
#include "capture/stages/stage.h"

// The registers that hold a struct heap_report, by perf's numbers and in its order.
#define HEAP_REPORT_REGISTERS                                        \
	(HOST_ARCH == ARCH_ARM64 ? (const uint8_t[]){ 2, 3, 4, 5 } : \
				   (const uint8_t[]){ 3, 18, 16, 17 })
enum { HEAP_REPORT_REGISTER_COUNT = 4 };

struct stage *heap_reports_create(const struct recording *recording, struct notes *notes,
				  struct stage *next);
