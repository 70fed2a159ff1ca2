#include "stream/writing/part.h"

#include "binary/language.h"
#include "format/heap.h"
#include "format/records/function_record.h"
#include "model/mapped_binary.h"
#include "model/variables.h"
#include "stream/writing/sampled_names.h"

// Readers hold two rounds in memory, so a busy recording ends them more often than the clock does.
enum { ROUND_BYTES = 1 << 20 };

struct part {
	struct recording *live;
	struct recording *stored; // As the file describes it.
	struct part_settings settings;
	struct writer *writer;
	struct sampled_names *names;
	struct buffer has_function; // A byte for each function, by its number.
	size_t round_bytes;
	uint64_t samples;
	struct buffer lock_name;
	struct buffer encoded;
	u64_vector chain, waker_chain;
};

void attr_replace_stack_copy(struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_regs_user = attr->sample_stack_user = 0;
	attr->exclude_callchain_user = 0;
}

static void store_events(struct part *part)
{
	vector_for_each(each, &part->stored->events) {
		struct perf_event_attr *attr = &(*each)->attr;
		if (heap_event_kind(*each))
			heap_store_attr(part->live, attr);
		if (event_is_wait(*each))
			attr->sample_type |= PERF_SAMPLE_AUX;
		attr_replace_stack_copy(attr);
	}
}

// dwell's own command line ends in that of the target.
static void drop_own_arguments(string_vector *words)
{
	while (words->count > 2)
		free(words->items[--words->count]);
}

static void store_health(struct part *part)
{
	const struct capture_health *before = &part->settings.before;
	struct capture_health *health = &part->stored->health.capture;
	*health = part->live->health.capture;
	health->lost_samples -= before->lost_samples;
	health->lost_side_records -= before->lost_side_records;
	health->throttled_ns -= before->throttled_ns;
	health->held_ns -= before->held_ns;
	health->paused_ns -= before->paused_ns;
	health->thinned_samples -= before->thinned_samples;
	health->cpu_counted_ns -= MIN(before->cpu_counted_ns, health->cpu_counted_ns);
	health->duration_ns -= before->duration_ns;
	health->cpu_struck_ns -= before->cpu_struck_ns;
	health->cost.recorder_ns -= before->cost.recorder_ns;
	health->cost.hooks_ns -= before->cost.hooks_ns;
	health->cost.stacks_ns -= before->cost.stacks_ns;
	health->cost.interrupts_ns -= before->cost.interrupts_ns;
	health->complete = false;
}

struct error *part_create(int fd, struct recording *live, const struct part_settings *settings,
			  struct part **out)
{
	SCOPED(part_release) struct part *part = NEW(struct part);
	part->live = live;
	part->stored = recording_copy(live);
	part->settings = *settings;
	part->names = sampled_names_create(&live->health);
	if (settings->no_arguments)
		drop_own_arguments(&part->stored->host.command_line);
	store_events(part);
	store_health(part);
	struct error *err = writer_create(fd, part->stored, &part->settings.writer, &part->writer);
	if (!err)
		*out = TAKE(part);
	return err;
}

void part_destroy(struct part *part)
{
	if (!part)
		return;
	writer_destroy(part->writer);
	sampled_names_destroy(part->names);
	recording_destroy(part->stored);
	buffer_deinit(&part->has_function);
	buffer_deinit(&part->encoded);
	buffer_deinit(&part->lock_name);
	vector_deinit(&part->chain);
	vector_deinit(&part->waker_chain);
	free(part);
}

static struct error *put_encoded(struct part *part)
{
	size_t size = part->encoded.size;
	part->encoded.size = 0;
	part->round_bytes += size;
	return size ? writer_put_encoded(part->writer, part->encoded.bytes, size) : NULL;
}

static struct error *put_side_record(struct part *part, const struct event_desc *event,
				     struct side_record side, struct binary *binary)
{
	if (binary && binary_kind_is_file(binary_desc(binary)->kind)) {
		// With its build id, no later reader mistakes a rebuilt file for this one.
		side.type = PERF_RECORD_MMAP2;
		side.mapping.build_id = *binary_load_build_id(binary);
	}
	if (side.type == RECORD_COMMAND_LINE && part->settings.no_arguments) {
		struct command_line_record *line = &side.command_line;
		size_t program = strnlen(line->arguments, line->size) + 1;
		line->size = MIN(line->size, program);
	}
	side_record_encode(part->stored->events.items[event ? event->index : 0], &side,
			   &part->encoded);
	return put_encoded(part);
}

static struct error *put_described(void *context, const struct side_record *side,
				   struct binary *binary)
{
	struct part *part = context;
	struct side_record identified = *side;
	const u64_vector *ids = &part->stored->events.items[0]->ids;
	identified.id.id = ids->count ? ids->items[0] : 0;
	return put_side_record(part, NULL, identified, binary);
}

struct error *part_put_machine(struct part *part, const struct machine *machine)
{
	return machine_describe(machine, put_described, part);
}

struct error *part_put_sideband(struct part *part, const struct sideband_event *sideband)
{
	const struct record *record = sideband->record;
	bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
	if (is_mapping || record->type == RECORD_COMMAND_LINE)
		return put_side_record(part, record->event, *sideband->side, sideband->binary);
	part->round_bytes += record->size;
	return writer_put_record(part->writer, record);
}

static uint64_t context_mark(uint8_t cpumode)
{
	switch (cpumode) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_CONTEXT_GUEST_USER;
	default:
		return PERF_CONTEXT_USER;
	}
}

// An ordinary call chain holds return addresses, which readers look up less one. A frame that a
// signal interrupted is exact, and is stored plus one so that it reads back the same.
void stack_to_chain(const struct stack *stack, u64_vector *room, struct raw_stack *out)
{
	vector_reserve(room, 2 * stack->depth);
	uint64_t *words = room->items;
	size_t count = 0, depth = stack->depth;
	for (size_t i = 0; i < depth; i++) {
		const struct frame *frame = &stack->frames[i];
		bool begins_context = i == 0 || frame->cpumode != frame[-1].cpumode;
		if (begins_context)
			words[count++] = context_mark(frame->cpumode);
		words[count++] = frame->address - frame->is_return + !begins_context;
	}
	out->callchain = (struct word_array){ (const uint8_t *)words, count };
	out->segment_count = 0;
	out->end = stack->end;
}

// Describes each function before the first sample that has it.
static void encode_functions(struct part *part, const struct word_array *language_frames)
{
	struct buffer *has = &part->has_function;
	for (size_t i = 0; i < language_frames->count; i++) {
		uint32_t number = language_frame_unpack(word_at(language_frames, i)).function;
		while (has->size <= number)
			buffer_put_u8(has, false);
		if (!number || has->bytes[number])
			continue;
		has->bytes[number] = true;
		const struct binary *binary =
			function_table_binary(part->settings.functions, number);
		function_record_encode(number,
				       binary_language_function(binary, language_offset(number, 0)),
				       &part->encoded);
	}
}

// For a record that passes 64 KB: the waker gives way first. False once nothing is left to cut.
static bool shorten(struct sample_fields *fields)
{
	struct raw_stack *waker = &fields->wait.waker_stack;
	struct raw_stack *stack = waker->callchain.count > 16 ? waker : &fields->stack;
	size_t before = stack->callchain.count;
	stack->callchain.count -= (before + 15) / 16;
	stack->language_frames.count -= (stack->language_frames.count + 15) / 16;
	stack->end = STACK_CUT_DEPTH;
	return before > 0;
}

// A lock is named now, while its binary is at hand.
static void settle_object(struct part *part, const struct sample *sample, struct object *object)
{
	part->lock_name.size = 0;
	if (object->kind == OBJECT_LOCK && !object->name &&
	    address_space_put_lock_name(sample->user_space, object->address, &part->lock_name))
		object->name = buffer_text(&part->lock_name);
	if (part->settings.no_paths &&
	    (object->kind == OBJECT_FILE || object_is_socket(object->kind)))
		object->name = NULL;
}

static void count_sample(struct part *part, uint64_t time_ns)
{
	struct recording *stored = part->stored;
	if (!stored->first_sample_ns || time_ns < stored->first_sample_ns)
		stored->first_sample_ns = time_ns;
	stored->last_sample_ns = MAX(stored->last_sample_ns, time_ns);
	part->samples++;
}

struct error *part_put_sample(struct part *part, const struct sample *sample)
{
	if (sample->repeats_record)
		return NULL;
	sampled_names_add(part->names, sample);
	const struct event_desc *event = part->stored->events.items[sample->record->event->index];
	struct sample_fields fields = *sample->fields;
	if (!(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		stack_to_chain(&sample->stack, &part->chain, &fields.stack);
	stack_to_chain(&sample->waker_stack, &part->waker_chain, &fields.wait.waker_stack);
	encode_functions(part, &fields.stack.language_frames);
	encode_functions(part, &fields.wait.waker_stack.language_frames);
	settle_object(part, sample, &fields.object);
	while (!sample_fields_encode(event, &fields, &part->encoded))
		if (!shorten(&fields))
			return error_create(0, "a sample of %s does not fit in a record",
					    event->name);
	count_sample(part, fields.time_ns);
	struct error *err = put_encoded(part);
	return err || part->round_bytes < ROUND_BYTES ? err : part_end_round(part);
}

static struct error *copy_sample(struct part *part, struct source *earlier,
				 const struct record *record, uint64_t since_ns)
{
	count_sample(part, record->time_ns);
	if (!event_is_wait(record->event))
		return writer_put_record(part->writer, record);
	struct sample_fields fields;
	struct error *err = source_decode_sample(earlier, record, &fields);
	uint64_t longest_ns = record->time_ns - MIN(since_ns, record->time_ns);
	if (err || fields.wait.summed || fields.period <= longest_ns)
		return err ?: writer_put_record(part->writer, record);
	fields.period = longest_ns;
	fields.wait.runqueue_ns = MIN(fields.wait.runqueue_ns, longest_ns);
	sample_fields_encode(record->event, &fields, &part->encoded); // It fitted before.
	return put_encoded(part);
}

struct error *part_put_records(struct part *part, struct source *earlier, uint64_t offset,
			       uint64_t since_ns)
{
	struct error *err = NULL;
	struct record record;
	while (!err && !(err = earlier->next(earlier, &record)) && record.type != RECORD_END) {
		// The reader has handed out what these hold, and the writer makes its own.
		bool is_wrapper =
			record.type == RECORD_HEADER_EVENT_TYPE || record.type == RECORD_COMPRESSED;
		if (is_wrapper || record.file_offset < offset)
			continue;
		if (record.type == RECORD_FINISHED_ROUND)
			err = writer_end_round(part->writer);
		else if (record.type == PERF_RECORD_SAMPLE)
			err = copy_sample(part, earlier, &record, since_ns);
		else
			err = writer_put_record(part->writer, &record);
	}
	vector_for_each(entry, &earlier->recording->build_ids)
		recording_add_build_id(part->stored, entry->path, &entry->id, entry->pid,
				       entry->cpumode);
	return err;
}

void part_forget(struct part *part, struct binary *binary)
{
	if (sampled_names_forget(part->names, binary, &part->encoded))
		recording_list_binary(part->stored, binary);
}

static struct error *put_names_and_health(struct part *part, bool last)
{
	store_health(part);
	sampled_names_encode(part->names, last, &part->encoded);
	struct error *err = put_encoded(part);
	part->round_bytes = 0;
	return err;
}

struct error *part_end_round(struct part *part)
{
	struct error *err = put_names_and_health(part, false);
	return err ? err : writer_end_round(part->writer);
}

struct error *part_finish(struct part *part, bool complete)
{
	struct error *err = put_names_and_health(part, true);
	part->stored->health.capture.complete = complete;
	sampled_names_list_binaries(part->names, part->stored);
	return err ? err : writer_finish(part->writer);
}

uint64_t part_size(const struct part *part)
{
	return writer_size(part->writer);
}

uint64_t part_samples(const struct part *part)
{
	return part->samples;
}
