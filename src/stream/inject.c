#include "stream/inject.h"

#include "base/output_file.h"
#include "base/text.h"
#include "format/file/features.h"
#include "format/file/writer.h"
#include "model/mapped_binary.h"
#include "stream/writing/part.h"

struct injection {
	struct sink sink;
	const struct inject_settings *settings;
	const struct recording *input;
	struct recording *output;
	struct writer *writer;
	struct sched_merge *merge; // Or NULL.
	struct id_map seen_binaries;
	size_t build_ids_copied;
	struct buffer encoded;
	u64_vector chain;
	struct inject_counts counts;
};

static void injection_deinit(struct injection *injection)
{
	writer_destroy(injection->writer);
	sched_merge_destroy(injection->merge);
	recording_destroy(injection->output);
	id_map_deinit(&injection->seen_binaries);
	buffer_deinit(&injection->encoded);
	vector_deinit(&injection->chain);
}

// What the reader learns as it goes.
static void copy_descriptions(struct injection *injection)
{
	const struct recording *input = injection->input;
	struct recording *output = injection->output;
	output->health.capture = input->health.capture;
	output->health.capture.complete &= !input->health.cut_short;
	output->first_sample_ns = input->first_sample_ns;
	output->last_sample_ns = input->last_sample_ns;
	while (injection->build_ids_copied < input->build_ids.count) {
		const struct build_id_entry *entry =
			&input->build_ids.items[injection->build_ids_copied++];
		recording_add_build_id(output, entry->path, &entry->id, entry->pid, entry->cpumode);
	}
}

static struct error *put_encoded(struct injection *injection)
{
	size_t size = injection->encoded.size;
	injection->encoded.size = 0;
	return writer_put_encoded(injection->writer, injection->encoded.bytes, size);
}

// The reader of a pipe needs an id before the first sample in its binary.
static void add_build_id(struct injection *injection, struct binary *binary)
{
	if (!binary || id_map_put(&injection->seen_binaries, binary_id(binary))->number++)
		return;
	struct recording *output = injection->output;
	if (!recording_list_binary(output, binary))
		return;
	injection->counts.build_ids++;
	if (writer_is_pipe(injection->writer))
		build_id_record_encode(vector_last(&output->build_ids), &injection->encoded);
}

static struct error *check_event(const struct injection *injection, const struct record *record)
{
	if (record->event && record->event->index >= injection->output->events.count)
		return error_create(0, "event '%s' is described only after the first samples",
				    record->event->name);
	return NULL;
}

static struct error *encode_unwound(struct injection *injection, const struct sample *sample)
{
	const struct event_desc *event = sample->record->event;
	if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
		return NULL;
	struct sample_fields fields = *sample->fields;
	stack_to_chain(&sample->stack, &injection->chain, &fields.stack);
	if (sample_fields_encode(injection->output->events.items[event->index], &fields,
				 &injection->encoded))
		return NULL;
	return error_create(0, "a sample of %s does not fit in a record", event->name);
}

static struct error *copy_sample(struct sink *sink, const struct sample *sample)
{
	struct injection *injection = CONTAINER_OF(sink, struct injection, sink);
	if (sample->repeats_record)
		return NULL;
	injection->counts.samples++;
	if (injection->settings->sampled_build_ids) {
		add_build_id(injection, sample->leaf.binary);
		for (size_t i = 0; i < sample->stack.depth; i++)
			add_build_id(injection, sample->stack.frames[i].binary);
	}
	struct error *err = check_event(injection, sample->record);
	if (!err)
		err = put_encoded(injection);
	if (!err && injection->settings->unwind)
		err = encode_unwound(injection, sample);
	if (!err && injection->merge)
		err = sched_merge_sample(injection->merge, sample, &injection->encoded);
	if (err)
		return err;
	return injection->encoded.size ? put_encoded(injection) :
					 writer_put_record(injection->writer, sample->record);
}

// The writer makes its own descriptions, and perf refuses types that it does not know.
static bool is_copied(uint32_t type)
{
	bool is_description = (type >= RECORD_HEADER_ATTR && type <= RECORD_HEADER_BUILD_ID) ||
			      type == RECORD_HEADER_FEATURE;
	return record_type_name(type) && !is_description && type != RECORD_COMPRESSED &&
	       type != RECORD_COMPRESSED2;
}

static struct error *copy_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct injection *injection = CONTAINER_OF(sink, struct injection, sink);
	const struct record *record = sideband->record;
	if (record->type == RECORD_FINISHED_ROUND) {
		copy_descriptions(injection);
		return writer_end_round(injection->writer);
	}
	if (injection->merge)
		sched_merge_sideband(injection->merge, sideband);
	if (injection->settings->all_build_ids)
		add_build_id(injection, sideband->binary);
	struct error *err = put_encoded(injection);
	return err || !is_copied(record->type) ? err : writer_put_record(injection->writer, record);
}

static struct error *open_output(struct injection *injection)
{
	const char *path = injection->settings->path;
	int fd = -1;
	struct error *err = output_file_create(path, NULL, &fd);
	if (err)
		return err;
	copy_descriptions(injection);
	struct writer_settings settings = { .path = path,
					    .pipe = text_equal(path, "-"),
					    .no_extras = !injection->input->dwell_version };
	return writer_create(fd, injection->output, &settings, &injection->writer);
}

struct error *inject_run(struct pipeline *pipeline, const struct inject_settings *settings,
			 struct inject_counts *counts)
{
	const struct recording *input = pipeline_recording(pipeline);
	if (input->layout.swap)
		return error_hint(
			error_create(0, "the recording is in the other byte order"),
			"it can be read here, but only changed on a machine of its own kind");
	if (!input->events.count)
		return error_create(0, "the recording describes no event");
	SCOPED(injection_deinit)
	struct injection injection = {
		.sink = { .wants_stacks = settings->sampled_build_ids || settings->unwind,
			  .wants_native_frames = true,
			  .ignores_names = true,
			  .sample = copy_sample,
			  .sideband = copy_sideband },
		.settings = settings,
		.input = input,
		.output = recording_copy(input),
	};
	vector_for_each(event, &injection.output->events)
		if (settings->unwind)
			attr_replace_stack_copy(&(*event)->attr);
	struct error *err = NULL;
	if (settings->merge_delays)
		err = sched_merge_create(input, injection.output, &injection.merge);
	if (!err)
		err = open_output(&injection);
	if (err)
		return err;
	err = pipeline_run(pipeline, &injection.sink);
	copy_descriptions(&injection);
	*counts = injection.counts;
	if (injection.merge)
		counts->delays = sched_merge_counts(injection.merge);
	return error_first(err, writer_finish(injection.writer));
}
