// What a sample can be told apart by, beyond its event, thread and stack. One row in label.c makes
// a label a sort key, a filter, a label in pprof and a facet of the page.
#pragma once

#include "base/buffer.h"
#include "model/sample.h"

enum label {
	LABEL_CPU,
	LABEL_CGROUP,
	LABEL_TIME,
	LABEL_TRACE,
	LABEL_REASON,
	LABEL_SYSCALL,
	// What the call was on; for a wait that was all for a CPU, who had that. The number is its
	// enum object_kind.
	LABEL_OBJECT,
	LABEL_OWNER, // The id of the thread that still held the lock.
	LABEL_CPU_HOLDER, // For the run-queue part of any wait; as LABEL_OBJECT.
	LABEL_SPAN,
	LABEL_SPAN_TIME,
	LABEL_PARALLELISM, // How many threads were running, this one among them.
	LABEL_COUNT,
};

// The others need more than the sample, and so are only sort keys.
#define EXPORTED_LABELS              \
	(((1U << LABEL_COUNT) - 1) & \
	 ~(1U << LABEL_TIME | 1U << LABEL_TRACE | 1U << LABEL_PARALLELISM))

// A text or a number.
struct label_value {
	const char *text; // NULL for a number.
	int64_t number;
};

// All of a sample's labels, as ids in a profile's `label_values`; 0 for those that it lacks.
struct label_set {
	uint32_t values[LABEL_COUNT];
};

struct label_settings {
	uint32_t kept; // A bit for each label that a profile keeps. Each costs memory.
	uint64_t time_quantum_ns; // For LABEL_TIME: the length of a slice.
	// For LABEL_TRACE: appends a tracepoint's fields.
	void (*describe)(void *context, const struct sample *sample, struct buffer *out);
	void *describe_context;
};

struct label_source {
	const struct sample *sample;
	const struct label_settings *settings; // Not for EXPORTED_LABELS.
	struct buffer *scratch; // Empty. A label's text may be put together here.
	uint32_t parallelism; // 0 if not known.
};

struct label_spec {
	const char *name, *heading; // As a sort key and a filter, and above its column.
	const char *absent; // What a table shows for a sample without it.
	const char *export_name; // Its key in pprof. NULL unless it is among EXPORTED_LABELS.
	bool (*read)(const struct label_source *source,
		     struct label_value *out); // False if absent.
	void (*put_number)(struct buffer *out, int64_t number); // For tables; NULL for a text.
};

extern const struct label_spec label_specs[LABEL_COUNT];

// False if the sample lacks the label. The text lasts as long as the sample and the scratch buffer.
bool label_read(enum label label, const struct label_source *source, struct label_value *out);
// The value as filters take it and exports give it: its text, or its number in decimal.
const char *label_value_text(const struct label_value *value, struct buffer *scratch);
