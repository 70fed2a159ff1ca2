// A tracepoint's fields in the words of its own format, through libtraceevent.
#pragma once

#include "model/sample.h"

struct trace_printer;

// Loads the library. `recording` must outlive the printer.
struct error *trace_printer_create(const struct recording *recording, struct trace_printer **out);
void trace_printer_destroy(struct trace_printer *printer);

// The sample's event must have a format.
void trace_printer_put(struct trace_printer *printer, struct buffer *out,
		       const struct sample *sample);
