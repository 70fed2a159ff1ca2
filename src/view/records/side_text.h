// Records other than samples, as perf spells them for --show-*-events and -D.
#pragma once

#include "format/records/side_records.h"

// Appends "PERF_RECORD_", the type and its details, without a newline.
void side_record_put_text(struct buffer *out, const struct record *record,
			  const struct side_record *side);
