// Addresses with their functions, binaries and lines, as `script` prints them.
#pragma once

#include "base/containers/hash_index.h"
#include "model/sample.h"

// Set the first member and zero the rest.
struct frame_printer {
	bool full_source_path;
	// The same frames come again and again, so their lines are kept.
	VECTOR(struct printed_frame) printed;
	struct hash_index index;
	struct buffer texts;
};

void frame_printer_deinit(struct frame_printer *printer);

// `fields` is a set of enum script_field.
// A line of a call chain; with FIELD_INLINES, after one for each function that is inlined there.
void frame_put_line(struct frame_printer *printer, struct buffer *out, const struct frame *frame,
		    uint32_t fields);
void frame_put_truncation(struct buffer *out, uint32_t fields); // The last line of a cut stack.
// What follows an address on a sample's own line: " function+0x12 (binary)" and the source line.
void frame_put_place(const struct frame_printer *printer, struct buffer *out,
		     const struct frame *frame, uint32_t fields);

void frame_put_function(struct buffer *out, const struct frame *frame, bool with_offset);
void frame_put_binary(struct buffer *out, const struct frame *frame); // In parentheses.
