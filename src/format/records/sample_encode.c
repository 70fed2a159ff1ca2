#include "format/records/sample_fields.h"
#include "format/records/sample_layout.h"

static inline void put_if(struct buffer *out, uint64_t present, uint64_t value)
{
	if (present)
		buffer_put_u64(out, value);
}

static void put_words(struct buffer *out, const struct word_array *words)
{
	if (!words->swap) {
		buffer_put(out, words->bytes, words->count * sizeof(uint64_t));
		return;
	}
	for (size_t i = 0; i < words->count; i++)
		buffer_put_u64(out, word_at(words, i));
}

static void put_scalars(struct buffer *out, uint64_t type, const struct sample_fields *fields)
{
	put_if(out, type & PERF_SAMPLE_IDENTIFIER, fields->id);
	put_if(out, type & PERF_SAMPLE_IP, fields->ip);
	if (type & PERF_SAMPLE_TID) {
		buffer_put_u32(out, (uint32_t)fields->pid);
		buffer_put_u32(out, (uint32_t)fields->tid);
	}
	put_if(out, type & PERF_SAMPLE_TIME, fields->time_ns);
	put_if(out, type & PERF_SAMPLE_ADDR, fields->addr);
	put_if(out, type & PERF_SAMPLE_ID, fields->id);
	put_if(out, type & PERF_SAMPLE_STREAM_ID, fields->stream_id);
	if (type & PERF_SAMPLE_CPU) {
		buffer_put_u32(out, (uint32_t)fields->cpu);
		buffer_put_u32(out, 0);
	}
	put_if(out, type & PERF_SAMPLE_PERIOD, fields->period);
}

static void put_counters(struct buffer *out, uint64_t format, const struct counter_values *values)
{
	bool group = format & PERF_FORMAT_GROUP;
	struct counter_value lone = { 0 };
	if (!group && values->count)
		lone = counter_value_at(values, 0);
	buffer_put_u64(out, group ? values->count : lone.value);
	put_if(out, format & PERF_FORMAT_TOTAL_TIME_ENABLED, values->time_enabled_ns);
	put_if(out, format & PERF_FORMAT_TOTAL_TIME_RUNNING, values->time_running_ns);
	for (size_t i = 0; i < (group ? values->count : 1); i++) {
		struct counter_value counter = group ? counter_value_at(values, i) : lone;
		put_if(out, group, counter.value);
		put_if(out, format & PERF_FORMAT_ID, counter.id);
		put_if(out, format & PERF_FORMAT_LOST, counter.lost);
	}
}

// The size counts the padding that brings the next field back to a word boundary.
static void put_raw(struct buffer *out, const struct sample_fields *fields)
{
	size_t start = out->size;
	buffer_put_u32(out, (fields->raw_size + 4 + 7) / 8 * 8 - 4);
	buffer_put(out, fields->raw, fields->raw_size);
	buffer_align(out, start, 8);
}

static void put_branches(struct buffer *out, uint64_t branch_type, const struct branch_stack *stack)
{
	buffer_put_u64(out, stack->count);
	put_if(out, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, stack->hw_index);
	put_words(out, &stack->words);
	for (size_t i = 0; i < stack->count; i++)
		put_if(out, branch_type & SAMPLE_BRANCH_COUNTERS, 0);
}

static void put_regs(struct buffer *out, const struct sample_regs *regs)
{
	buffer_put_u64(out, regs->abi);
	if (regs->abi != PERF_SAMPLE_REGS_ABI_NONE)
		put_words(out, &regs->values);
}

static void put_padded(struct buffer *out, const uint8_t *bytes, size_t size)
{
	size_t start = out->size;
	buffer_put_u64(out, (size + 7) / 8 * 8);
	buffer_put(out, bytes, size);
	buffer_align(out, start, 8);
}

static void put_arrays(struct buffer *out, const struct perf_event_attr *attr,
		       const struct sample_fields *fields)
{
	uint64_t type = attr->sample_type;
	const struct raw_stack *stack = &fields->stack;
	if (type & PERF_SAMPLE_READ)
		put_counters(out, attr->read_format, &fields->counters);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		buffer_put_u64(out, stack->callchain.count);
		put_words(out, &stack->callchain);
	}
	if (type & PERF_SAMPLE_RAW)
		put_raw(out, fields);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, attr->branch_sample_type, &fields->branches);
	if (type & PERF_SAMPLE_REGS_USER)
		put_regs(out, &stack->regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		size_t size = stack->segment_count ? stack->segments[0].size : 0;
		put_padded(out, stack->segments[0].bytes, size);
		put_if(out, size, size);
	}
}

static void put_wait(struct buffer *out, const struct wait_fields *wait)
{
	bool by_thread = wait->waker_kind == WAKER_THREAD || wait->waker_kind == WAKER_OUTSIDE;
	const struct word_array *callchain = &wait->waker_stack.callchain;
	buffer_put_u64(out, 16 + (by_thread ? 8 + WAKER_COMM_SIZE : 0) + 8 * callchain->count);
	buffer_put_u8(out, (uint8_t)wait->reason);
	buffer_put_u8(out, (uint8_t)wait->waker_kind);
	buffer_put_u8(out, (wait->summed ? WAIT_FLAG_SUMMED : 0) |
				   (wait->unfinished ? WAIT_FLAG_UNFINISHED : 0));
	buffer_put_u8(out, (uint8_t)wait->waker_stack.end);
	buffer_put_u32(out, (uint32_t)callchain->count);
	buffer_put_u64(out, wait->runqueue_ns);
	if (by_thread) {
		buffer_put_u32(out, (uint32_t)wait->waker_pid);
		buffer_put_u32(out, (uint32_t)wait->waker_tid);
		char comm[WAKER_COMM_SIZE] = { 0 };
		memcpy(comm, wait->waker_comm, strnlen(wait->waker_comm, sizeof comm));
		buffer_put(out, comm, sizeof comm);
	}
	put_words(out, callchain);
}

static void put_tail(struct buffer *out, const struct event_desc *event,
		     const struct sample_fields *fields)
{
	uint64_t type = event->attr.sample_type;
	put_if(out, type & PERF_SAMPLE_WEIGHT_TYPE, fields->weight);
	put_if(out, type & PERF_SAMPLE_DATA_SRC, fields->data_src);
	put_if(out, type & PERF_SAMPLE_TRANSACTION, fields->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		put_regs(out, &fields->intr_regs);
	put_if(out, type & PERF_SAMPLE_PHYS_ADDR, fields->phys_addr);
	put_if(out, type & PERF_SAMPLE_CGROUP, fields->cgroup);
	put_if(out, type & PERF_SAMPLE_DATA_PAGE_SIZE, fields->data_page_size);
	put_if(out, type & PERF_SAMPLE_CODE_PAGE_SIZE, fields->code_page_size);
	if (type & PERF_SAMPLE_AUX && event_is_wait(event))
		put_wait(out, &fields->wait);
	else if (type & PERF_SAMPLE_AUX)
		put_padded(out, fields->aux, fields->aux_size);
}

static void put_language(struct buffer *out, enum trailer_tag tag, const struct raw_stack *stack)
{
	if (stack->language_end == LANGUAGE_NONE)
		return;
	buffer_put_u16(out, tag);
	buffer_put_u16(out, stack->language_end);
	buffer_put_u32(out, 8 * stack->language_frames.count);
	put_words(out, &stack->language_frames);
}

static void put_object(struct buffer *out, enum trailer_tag tag, const char *syscall,
		       const struct object *object)
{
	const char *name = object->name ?: "";
	size_t start = out->size, syscall_size = strlen(syscall) + 1, name_size = strlen(name) + 1;
	size_t size = (object->kind == OBJECT_LOCK ? 12 : 4) + syscall_size + name_size;
	buffer_put_u16(out, tag);
	buffer_put_u16(out, object->kind);
	buffer_put_u32(out, (size + 7) / 8 * 8);
	put_if(out, object->kind == OBJECT_LOCK, object->address);
	buffer_put_u32(out, (uint32_t)object->id);
	buffer_put(out, syscall, syscall_size);
	buffer_put(out, name, name_size);
	buffer_align(out, start, 8);
}

bool sample_fields_encode(const struct event_desc *event, const struct sample_fields *fields,
			  struct buffer *out)
{
	uint16_t misc = fields->cpumode | (fields->exact_ip ? PERF_RECORD_MISC_EXACT_IP : 0);
	if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER && fields->stack.segment_count))
		misc |= fields->stack.end << MISC_STACK_END_SHIFT;
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, misc);
	put_scalars(out, event->attr.sample_type, fields);
	put_arrays(out, &event->attr, fields);
	put_tail(out, event, fields);
	put_language(out, TRAILER_LANGUAGE, &fields->stack);
	put_language(out, TRAILER_WAKER_LANGUAGE, &fields->wait.waker_stack);
	if (fields->syscall)
		put_object(out, TRAILER_CALL, fields->syscall, &fields->object);
	if (fields->wait.cpu_holder.kind)
		put_object(out, TRAILER_CPU_HOLDER, "", &fields->wait.cpu_holder);
	return record_end(out, start);
}
