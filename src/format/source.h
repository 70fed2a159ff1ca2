// Where records come from: a file, a pipe, or the running kernel.
#pragma once

#include "format/records/sample_fields.h"
#include "format/records/side_records.h"

struct source {
	struct recording *recording; // Owned by the source.
	const char *name; // The file, for messages; NULL if there is none.
	// Records describe the running system, and come in time order. Such a source ends a round
	// at least ten times a second, also when nothing happens; its FINISHED_ROUND has the time
	// up to which all has been handed out.
	bool is_live;
	struct runtime_host *runtime_host; // In a live source that copies stacks; else NULL.
	struct shared_rules *shared_rules; // In a live source that has BPF; else NULL.
	// Sets *out to the next record, or to RECORD_END. It is valid until the next call, unless
	// the caller holds its chunk.
	struct error *(*next)(struct source *source, struct record *out);
	// For a source whose samples are not in perf's layout, else NULL. It decodes the SAMPLE
	// that `next` has just given.
	struct error *(*decode_sample)(struct source *source, const struct record *record,
				       struct sample_fields *out);
	// For a source that has decoded any other record that `next` has just given, else NULL.
	const struct side_record *(*decoded_side)(const struct source *source);
	// How much has been read, from 0 to 1, or a negative number if that is unknown. May be
	// NULL.
	double (*progress)(const struct source *source);
	void (*destroy)(struct source *source);
};

static inline struct error *source_decode_sample(struct source *source, const struct record *record,
						 struct sample_fields *out)
{
	return source->decode_sample ? source->decode_sample(source, record, out) :
				       sample_fields_decode(source->recording, record, out);
}

static inline struct error *source_decode_side(struct source *source, const struct record *record,
					       struct side_record *out)
{
	if (!source->decoded_side)
		return side_record_decode(record, out);
	*out = *source->decoded_side(source);
	return NULL;
}

static inline double source_progress(const struct source *source)
{
	return source->progress ? source->progress(source) : -1;
}

static inline void source_destroy(struct source *source)
{
	if (source)
		source->destroy(source);
}
DEFINE_RELEASE(source)
