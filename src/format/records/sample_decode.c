#include <inttypes.h>

#include "format/records/sample_fields.h"
#include "format/records/sample_layout.h"

static size_t words_per_counter(uint64_t format)
{
	return 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
}

// A lone counter has its times between its value and its id.
static size_t words_of_times(uint64_t format)
{
	return !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
	       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

struct counter_value counter_value_at(const struct counter_values *values, size_t index)
{
	size_t next = index * words_per_counter(values->format);
	struct counter_value counter = { .value = word_at(&values->words, next++) };
	if (!(values->format & PERF_FORMAT_GROUP))
		next += words_of_times(values->format);
	if (values->format & PERF_FORMAT_ID)
		counter.id = word_at(&values->words, next++);
	if (values->format & PERF_FORMAT_LOST)
		counter.lost = word_at(&values->words, next);
	return counter;
}

void counter_values_decode(struct cursor *bytes, uint64_t format, struct counter_values *out)
{
	struct cursor start = *bytes;
	uint64_t first = cursor_u64(bytes);
	*out = (struct counter_values){ .format = format };
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		out->time_enabled_ns = cursor_u64(bytes);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		out->time_running_ns = cursor_u64(bytes);
	if (format & PERF_FORMAT_GROUP) {
		out->words =
			cursor_words(bytes, MIN(first, UINT32_MAX) * words_per_counter(format));
		out->count = bytes->failed ? 0 : first;
	} else {
		out->words =
			cursor_words(&start, words_per_counter(format) + words_of_times(format));
		*bytes = start;
		out->count = !bytes->failed;
	}
}

// Compilers for the other byte order lay out bit fields from the other end.
static uint64_t bit_field(uint64_t word, bool swap, unsigned first, unsigned width)
{
	return word >> (swap ? 64 - first - width : first) & ((1U << width) - 1);
}

struct branch branch_at(const struct branch_stack *stack, size_t index)
{
	uint64_t flags = word_at(&stack->words, 3 * index + 2);
	bool swap = stack->words.swap;
	return (struct branch){
		.from = word_at(&stack->words, 3 * index),
		.to = word_at(&stack->words, 3 * index + 1),
		.mispredicted = bit_field(flags, swap, 0, 1),
		.predicted = bit_field(flags, swap, 1, 1),
		.in_transaction = bit_field(flags, swap, 2, 1),
		.aborted = bit_field(flags, swap, 3, 1),
		.cycles = (uint16_t)bit_field(flags, swap, 4, 16),
		.type = (uint8_t)bit_field(flags, swap, 20, 4),
	};
}

static inline uint64_t take_if(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

__attribute__((always_inline)) static inline void
decode_scalars(struct cursor *body, const struct perf_event_attr *attr, struct sample_fields *out)
{
	uint64_t type = attr->sample_type;
	out->id = take_if(body, type & PERF_SAMPLE_IDENTIFIER);
	out->ip = take_if(body, type & PERF_SAMPLE_IP);
	out->pid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
	out->tid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
	out->time_ns = take_if(body, type & PERF_SAMPLE_TIME);
	out->addr = take_if(body, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		out->id = cursor_u64(body);
	out->stream_id = take_if(body, type & PERF_SAMPLE_STREAM_ID);
	out->cpu = -1;
	if (type & PERF_SAMPLE_CPU) {
		out->cpu = (int32_t)cursor_u32(body);
		cursor_u32(body);
	}
	out->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : attr->sample_period;
}

static void decode_branches(struct cursor *body, uint64_t branch_type, struct branch_stack *out)
{
	uint64_t count = cursor_u64(body);
	out->hw_index = take_if(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	out->words = cursor_words(body, 3 * MIN(count, UINT32_MAX));
	out->count = out->words.count / 3;
	if (branch_type & SAMPLE_BRANCH_COUNTERS)
		cursor_words(body, count);
}

static void decode_regs(struct cursor *body, uint64_t mask, struct sample_regs *out)
{
	out->abi = cursor_u64(body);
	if (out->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	out->mask = mask;
	out->values = cursor_words(body, (uint64_t)__builtin_popcountll(mask));
}

static void decode_stack_copy(struct cursor *body, struct raw_stack *out)
{
	uint64_t size = cursor_u64(body);
	const uint8_t *bytes = cursor_take(body, size, 1);
	uint64_t filled = take_if(body, size);
	body->failed |= filled > size;
	if (out->regs.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	out->segments[0] = (struct stack_segment){ .bytes = bytes, .size = filled };
	out->segment_count = 1;
	out->end = STACK_CUT_COPY;
}

// Inlined, so that the cursor stays in registers.
__attribute__((always_inline)) static inline void
decode_up_to_raw(struct cursor *body, const struct perf_event_attr *attr, struct sample_fields *out)
{
	uint64_t type = attr->sample_type;
	// With a size and a byte order that it knows, the compiler drops the tests of each read.
	enum { ALL_SCALARS_SIZE = 9 * sizeof(uint64_t) };
	if (body->left >= ALL_SCALARS_SIZE && !body->swap && !body->failed) {
		struct cursor scalars = cursor_make(body->next, ALL_SCALARS_SIZE, false);
		decode_scalars(&scalars, attr, out);
		cursor_take(body, ALL_SCALARS_SIZE - scalars.left, 1);
	} else {
		decode_scalars(body, attr, out);
	}
	if (type & PERF_SAMPLE_READ) {
		struct cursor values = *body;
		counter_values_decode(&values, attr->read_format, &out->counters);
		*body = values;
	}
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->stack.callchain = cursor_words(body, cursor_u64(body));
	if (type & PERF_SAMPLE_RAW) {
		out->raw_size = cursor_u32(body);
		out->raw = cursor_take(body, out->raw_size, 1);
	}
}

static void decode_arrays(struct cursor *body, const struct perf_event_attr *attr,
			  struct sample_fields *out)
{
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(body, attr->branch_sample_type, &out->branches);
	if (type & PERF_SAMPLE_REGS_USER)
		decode_regs(body, attr->sample_regs_user, &out->stack.regs);
	if (type & PERF_SAMPLE_STACK_USER)
		decode_stack_copy(body, &out->stack);
}

static void decode_tail(struct cursor *body, const struct perf_event_attr *attr,
			struct sample_fields *out)
{
	uint64_t type = attr->sample_type;
	out->weight = take_if(body, type & PERF_SAMPLE_WEIGHT_TYPE);
	out->data_src = take_if(body, type & PERF_SAMPLE_DATA_SRC);
	out->transaction = take_if(body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		decode_regs(body, attr->sample_regs_intr, &out->intr_regs);
	out->phys_addr = take_if(body, type & PERF_SAMPLE_PHYS_ADDR);
	out->cgroup = take_if(body, type & PERF_SAMPLE_CGROUP);
	out->data_page_size = take_if(body, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	out->code_page_size = take_if(body, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX) {
		out->aux_size = cursor_u64(body);
		out->aux = cursor_take(body, out->aux_size, 1);
	}
}

// A value from a later version gets the nearest meaning that is known.
static enum stack_end known_stack_end(unsigned value)
{
	return value < STACK_END_COUNT ? value : STACK_CUT_UNAVAILABLE;
}

static bool decode_wait(struct cursor details, struct wait_fields *out)
{
	uint8_t reason = cursor_u8(&details);
	uint8_t waker_kind = cursor_u8(&details);
	uint8_t flags = cursor_u8(&details);
	out->reason = reason != WAIT_NONE && reason < WAIT_REASON_COUNT ? reason : WAIT_OTHER;
	out->waker_kind = waker_kind < WAKER_KIND_COUNT ? waker_kind : WAKER_NONE;
	out->summed = flags & WAIT_FLAG_SUMMED;
	out->unfinished = flags & WAIT_FLAG_UNFINISHED;
	out->waker_stack.end = known_stack_end(cursor_u8(&details));
	uint32_t depth = cursor_u32(&details);
	out->runqueue_ns = cursor_u64(&details);
	if (waker_kind == WAKER_THREAD || waker_kind == WAKER_OUTSIDE) {
		out->waker_pid = (int32_t)cursor_u32(&details);
		out->waker_tid = (int32_t)cursor_u32(&details);
		cursor_read(&details, out->waker_comm, WAKER_COMM_SIZE);
	}
	out->waker_stack.callchain = cursor_words(&details, depth);
	return !details.failed;
}

// Since 6.16, perf's BPF program passes the real fields of a wait as raw data.
static bool decode_perf_wait(struct cursor raw, struct sample_fields *out)
{
	out->pid = (int32_t)cursor_u32(&raw);
	out->tid = (int32_t)cursor_u32(&raw);
	out->period = cursor_u64(&raw);
	out->stack.callchain = cursor_words(&raw, cursor_u64(&raw));
	out->cgroup = cursor_u64(&raw);
	if (out->stack.callchain.count > 1)
		out->ip = word_at(&out->stack.callchain, 1);
	return !raw.failed;
}

static void decode_language(struct cursor bytes, uint16_t end, struct raw_stack *out)
{
	out->language_end = end < LANGUAGE_END_COUNT ? end : LANGUAGE_UNREADABLE;
	out->language_frames = cursor_words(&bytes, bytes.left / sizeof(uint64_t));
}

// Returns the name of the system call. A trailer that is cut short leaves all unknown.
static const char *decode_object(struct cursor bytes, uint16_t kind, struct object *out)
{
	*out = (struct object){ kind < OBJECT_KIND_COUNT ? kind : OBJECT_UNKNOWN };
	out->address = kind == OBJECT_LOCK ? cursor_u64(&bytes) : 0;
	out->id = (int32_t)cursor_u32(&bytes);
	const char *syscall = cursor_string(&bytes), *name = cursor_string(&bytes);
	if (bytes.failed) {
		*out = (struct object){ OBJECT_UNKNOWN };
		return UNKNOWN_NAME;
	}
	out->name = *name ? name : NULL;
	return syscall;
}

static void decode_trailers(struct cursor *body, struct sample_fields *out)
{
	while (body->left && !body->failed) {
		uint16_t tag = cursor_u16(body), detail = cursor_u16(body);
		struct cursor bytes = cursor_split(body, cursor_u32(body));
		if (tag == TRAILER_LANGUAGE)
			decode_language(bytes, detail, &out->stack);
		else if (tag == TRAILER_WAKER_LANGUAGE)
			decode_language(bytes, detail, &out->wait.waker_stack);
		else if (tag == TRAILER_CALL)
			out->syscall = decode_object(bytes, detail, &out->object);
		else if (tag == TRAILER_CPU_HOLDER)
			decode_object(bytes, detail, &out->wait.cpu_holder);
	}
}

static bool decode_additions(const struct recording *recording, const struct record *record,
			     struct sample_fields *out)
{
	if (recording->dwell_version && !out->stack.segment_count)
		out->stack.end =
			known_stack_end(record->misc >> MISC_STACK_END_SHIFT & MISC_STACK_END_MASK);
	if (!event_is_wait(record->event))
		return true;
	out->wait.reason = WAIT_UNKNOWN;
	if (recording->dwell_version && out->aux_size)
		return decode_wait(cursor_make(out->aux, out->aux_size, record->swap), &out->wait);
	if (out->raw_size > sizeof(uint64_t))
		return decode_perf_wait(cursor_make(out->raw, out->raw_size, record->swap), out);
	return true;
}

struct error *sample_fields_decode(const struct recording *recording, const struct record *record,
				   struct sample_fields *out)
{
	if (!record->event)
		return error_create(0, "sample at %#" PRIx64 ": its event is unknown",
				    record->file_offset);
	const struct perf_event_attr *attr = &record->event->attr;
	struct cursor body = record_cursor(record);
	memory_clear(out, sizeof *out);
	out->cpumode = record_cpumode(record);
	out->exact_ip = record->misc & PERF_RECORD_MISC_EXACT_IP;
	decode_up_to_raw(&body, attr, out);
	decode_arrays(&body, attr, out);
	decode_tail(&body, attr, out);
	if (recording->dwell_version)
		decode_trailers(&body, out);
	if (body.failed || !decode_additions(recording, record, out))
		return error_create(0, "sample at %#" PRIx64 ": its fields run past its end",
				    record->file_offset);
	return NULL;
}

bool sample_fields_decode_raw(const struct record *record, struct sample_fields *out)
{
	struct cursor body = record_cursor(record);
	out->raw_size = 0;
	decode_up_to_raw(&body, &record->event->attr, out);
	return !body.failed;
}
