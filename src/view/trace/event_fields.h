// A tracepoint's fields in the manner of a call's arguments: "pid: 12, mode: HRTIMER_MODE_ABS".
#pragma once

#include "kernel/syscalls/types.h"
#include "model/sample.h"

// Set `types`, which may be NULL, and zero the rest.
struct field_printer {
	struct type_index *types;
	struct id_map fields_by_event;
};

void field_printer_deinit(struct field_printer *printer);
// The sample's event must have a format.
void field_printer_put(struct field_printer *printer, struct buffer *out,
		       const struct sample *sample);
