#include "view/script/script.h"

#include <errno.h>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "view/records/clock_text.h"
#include "view/records/side_text.h"
#include "view/script/frame_text.h"
#include "view/script/hardware_text.h"
#include "view/script/trace_text.h"
#include "view/text/put.h"

enum {
	FLUSH_SIZE = 60 << 10,
	MOST_HELD_SIZE = 64 << 20,
	COMM_WIDTH = 16,
	ID_WIDTH = 5,
	WORD_WIDTH = 16
};

struct event_layout {
	uint32_t fields;
	bool call_chain; // It is printed below the sample's line.
};

struct script {
	struct sink sink;
	FILE *stream;
	struct buffer out;
	const struct script_settings *settings;
	const struct recording *recording;
	const struct filter *filter;
	VECTOR(struct event_layout) layouts; // By event.
	int event_width;
	struct frame_printer frames;
	struct trace_printer *traces; // Made for the first tracepoint.
	uint64_t reference_ns; // What relative times count from; 0 before the first.
	size_t data_source_width; // The widest so far.
	const struct event_desc *switch_on, *switch_off;
	bool switched_off;
	// Flame graph tools keep only the first event that they meet. In a recording of `run` that
	// must be the running one, so text is held until its first sample can be put in front.
	bool awaits_running;
};

static bool is_full(const struct script *script)
{
	return script->out.size >= (script->awaits_running ? MOST_HELD_SIZE : FLUSH_SIZE);
}

static bool has_call_chain(const struct event_desc *event)
{
	return event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
	       event_is_wait(event);
}

// A pipe may describe more events at any time.
static void lay_out_events(struct script *script)
{
	const struct script_settings *settings = script->settings;
	while (script->layouts.count < script->recording->events.count) {
		const struct event_desc *event =
			script->recording->events.items[script->layouts.count];
		bool chain = has_call_chain(event) && !settings->hide_call_chains;
		uint32_t fields = field_choice_for_event(&settings->fields, event, chain);
		bool unwound = event->attr.sample_type & PERF_SAMPLE_STACK_USER ||
			       script->recording->dwell_version;
		if (!settings->no_inlines && (settings->inlines || unwound))
			fields |= fields ? FIELD_INLINES : 0;
		struct event_layout layout = { fields, chain && fields & FIELD_IP };
		vector_push(&script->layouts, layout);
		script->sink.wants_stacks |= layout.call_chain;
		script->sink.ignores_names &= !(fields & FIELD_SYM);
		script->event_width = MAX(script->event_width, (int)strnlen(event->name, 1024));
	}
}

static struct event_layout layout_of(struct script *script, const struct event_desc *event)
{
	if (event->index >= script->layouts.count)
		lay_out_events(script);
	return script->layouts.items[event->index];
}

struct error *script_flush(struct script *script)
{
	size_t size = script->out.size;
	script->out.size = 0;
	if (!size || (fwrite(script->out.bytes, size, 1, script->stream) == 1 &&
		      fflush(script->stream) == 0))
		return NULL;
	script->sink.done = true;
	// A reader may have seen enough.
	return errno == EPIPE ? NULL : output_write_error(errno, "-");
}

static struct error *end_line(struct script *script)
{
	buffer_put_u8(&script->out, '\n');
	return is_full(script) ? script_flush(script) : NULL;
}

static void put_comm(struct script *script, const char *comm, bool call_chain)
{
	char cut[9];
	if (script->settings->latency_layout) {
		text_copy(cut, sizeof cut, comm);
		put_name(&script->out, cut, 8);
	} else {
		put_name(&script->out, comm, call_chain ? 0 : COMM_WIDTH);
	}
	buffer_put_u8(&script->out, ' ');
}

static void put_ids(struct script *script, const struct sample_id *id, uint32_t fields)
{
	struct buffer *out = &script->out;
	if (fields & FIELD_PID) {
		put_signed(out, id->pid, ID_WIDTH);
		buffer_put_u8(out, fields & FIELD_TID ? '/' : ' ');
	}
	if (fields & FIELD_TID) {
		put_signed(out, id->tid, fields & FIELD_PID ? -ID_WIDTH : ID_WIDTH);
		buffer_put_u8(out, ' ');
	}
	if (fields & FIELD_CPU && script->settings->latency_layout)
		buffer_printf(out, "%3d ", id->cpu);
	else if (fields & FIELD_CPU && id->cpu < 0)
		buffer_put_text(out, "[-01] ");
	else if (fields & FIELD_CPU) {
		buffer_put_u8(out, '[');
		put_zero_padded(out, (uint64_t)id->cpu, 3);
		buffer_put_text(out, "] ");
	}
}

static void put_misc(struct buffer *out, const struct record *record)
{
	static const char *const modes[] = { "", "K", "U", "H", "G", "g", "", "" };
	const char *mark = "";
	bool marked = record->misc & PERF_RECORD_MISC_MMAP_DATA; // Its meaning depends on the type.
	if (marked && (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2))
		mark = "M";
	else if (marked && record->type == PERF_RECORD_COMM)
		mark = "E";
	else if (marked && (record->type == PERF_RECORD_SWITCH ||
			    record->type == PERF_RECORD_SWITCH_CPU_WIDE))
		mark = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	const char *mode = modes[record_cpumode(record)];
	buffer_printf(out, "%s%-*s", mode, 6 - (int)strlen(mode), mark);
}

static void put_time(struct script *script, uint64_t time_ns)
{
	const struct script_settings *settings = script->settings;
	if (settings->time_since_start || settings->time_since_previous) {
		uint64_t reference_ns = script->reference_ns ? script->reference_ns : time_ns;
		script->reference_ns = settings->time_since_start ? reference_ns : time_ns;
		time_ns -= MIN(reference_ns, time_ns);
	}
	put_decimal(&script->out, time_ns / NS_PER_S, 5);
	buffer_put_u8(&script->out, '.');
	if (settings->nanoseconds)
		put_zero_padded(&script->out, time_ns % NS_PER_S, 9);
	else
		put_zero_padded(&script->out, time_ns % NS_PER_S / NS_PER_US, 6);
	buffer_put_text(&script->out, ": ");
}

// What samples and other records begin with.
static void put_start(struct script *script, struct event_layout layout, const char *comm,
		      const struct sample_id *id, const struct record *record)
{
	if (layout.fields & FIELD_COMM)
		put_comm(script, comm, layout.call_chain);
	put_ids(script, id, layout.fields);
	if (layout.fields & FIELD_MISC)
		put_misc(&script->out, record);
	if (layout.fields & FIELD_TOD) {
		clock_put_time_of_day(&script->out, script->recording, id->time_ns,
				      script->settings->nanoseconds);
		buffer_put_u8(&script->out, ' ');
	}
	if (layout.fields & FIELD_TIME)
		put_time(script, id->time_ns);
}

static struct error *put_trace(struct script *script, const struct sample *sample)
{
	if (!sample->event->tracepoint_format)
		return NULL;
	struct error *err =
		script->traces ? NULL : trace_printer_create(script->recording, &script->traces);
	if (!err)
		trace_printer_put(script->traces, &script->out, sample);
	return err;
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void put_memory_access(struct script *script, const struct sample *sample, uint32_t fields)
{
	struct buffer *out = &script->out;
	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t weight = sample->fields->weight;
	if (fields & FIELD_ADDR)
		put_hex(out, sample->fields->addr, WORD_WIDTH);
	if (fields & FIELD_ADDR && is_page_fault(attr)) {
		struct frame frame = sample_locate(sample, sample->fields->addr);
		frame_put_place(&script->frames, out, &frame, fields & ~FIELD_SRCLINE);
	}
	if (fields & FIELD_DATA_SRC) {
		size_t start = out->size;
		data_source_put(out, sample->fields->data_src);
		script->data_source_width = MAX(script->data_source_width, out->size - start);
		put_repeated(out, ' ', script->data_source_width - (out->size - start));
	}
	bool in_parts = attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
	if (fields & FIELD_WEIGHT)
		put_decimal(out, in_parts ? (uint32_t)weight : weight, WORD_WIDTH);
	if (fields & FIELD_INS_LAT)
		put_decimal(out, in_parts ? (uint16_t)(weight >> 32) : 0, WORD_WIDTH);
}

static void put_wait(struct buffer *out, const struct sample *sample, uint32_t fields)
{
	const struct wait_fields *wait = &sample->fields->wait;
	if (fields & FIELD_REASON)
		buffer_printf(out, "[%s] ", wait_reason_name(wait->reason));
	if (!(fields & FIELD_WAKER))
		return;
	if (wait->waker_kind == WAKER_THREAD || wait->waker_kind == WAKER_OUTSIDE) {
		put_name(out, sample->waker.comm, 0);
		buffer_printf(out, ":%d ", sample->waker.tid);
	} else {
		buffer_printf(out, "%s ", waker_kind_name(wait->waker_kind));
	}
}

static bool is_last_function(const struct script *script, const struct frame *frame)
{
	vector_for_each(name, &script->settings->last_functions) {
		const struct symbol *symbol = frame_symbol(frame);
		if (symbol && text_equal(*name, binary_symbol_name(frame->binary, symbol)))
			return true;
	}
	return false;
}

static void put_call_chain(struct script *script, const struct stack *stack, uint32_t fields)
{
	buffer_put_u8(&script->out, '\n');
	for (size_t i = 0; i < stack->depth; i++) {
		frame_put_line(&script->frames, &script->out, &stack->frames[i], fields);
		if (is_last_function(script, &stack->frames[i]))
			return;
	}
	if (stack->end != STACK_WHOLE)
		frame_put_truncation(&script->out, fields);
}

static void put_line_end(struct script *script, const struct sample *sample, uint32_t fields)
{
	struct buffer *out = &script->out;
	enum arch arch = script->recording->host.arch;
	if (fields & FIELD_IREGS)
		registers_put(out, arch, &sample->fields->intr_regs);
	if (fields & FIELD_UREGS)
		registers_put(out, arch, &sample->fields->stack.regs);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF))
		branches_put(out, sample, fields);
	if (fields & FIELD_PHYS_ADDR)
		put_hex(out, sample->fields->phys_addr, WORD_WIDTH);
	if (fields & FIELD_DATA_PAGE_SIZE) {
		buffer_put_u8(out, ' ');
		page_size_put(out, sample->fields->data_page_size);
	}
	if (fields & FIELD_CODE_PAGE_SIZE) {
		buffer_put_u8(out, ' ');
		page_size_put(out, sample->fields->code_page_size);
	}
}

static bool passes_switch(struct script *script, const struct event_desc *event)
{
	if (event != (script->switched_off ? script->switch_on : script->switch_off))
		return !script->switched_off;
	script->switched_off = !script->switched_off;
	return script->settings->show_switching_samples;
}

static void put_before_held_text(struct script *script, size_t held_size)
{
	struct buffer reordered = { 0 };
	buffer_put(&reordered, script->out.bytes + held_size, script->out.size - held_size);
	buffer_put(&reordered, script->out.bytes, held_size);
	buffer_deinit(&script->out);
	script->out = reordered;
	script->awaits_running = false;
}

static bool was_made_by_run(const struct recording *recording)
{
	const string_vector *words = &recording->host.command_line;
	return recording->dwell_version && words->count > 1 && text_equal(words->items[1], "run");
}

static struct error *print_sample(struct sink *sink, const struct sample *sample)
{
	struct script *script = CONTAINER_OF(sink, struct script, sink);
	struct buffer *out = &script->out;
	struct event_layout layout = layout_of(script, sample->event);
	uint32_t fields = layout.fields;
	if (!filter_in_range(script->filter, sample) || !filter_matches(script->filter, sample) ||
	    !passes_switch(script, sample->event) || !fields)
		return NULL;
	script->awaits_running &= layout.call_chain && fields & FIELD_EVENT;
	size_t held_size = out->size;
	struct sample_id id = { .pid = sample->fields->pid,
				.tid = sample->fields->tid,
				.cpu = sample->fields->cpu,
				.time_ns = sample->fields->time_ns };
	put_start(script, layout, sample->task.comm, &id, sample->record);
	if (fields & FIELD_PERIOD) {
		put_decimal(out, sample->period, 10);
		buffer_put_u8(out, ' ');
	}
	if (fields & FIELD_EVENT) {
		put_name(out, sample->event->name, script->event_width);
		buffer_put_text(out, ": ");
	}
	put_wait(out, sample, fields);
	struct error *err = fields & FIELD_TRACE ? put_trace(script, sample) : NULL;
	if (err)
		return err;
	put_memory_access(script, sample, fields);
	if (fields & FIELD_CGROUP) {
		buffer_put_u8(out, ' ');
		put_name(out, sample->cgroup ? sample->cgroup : "unknown", 0);
	}
	if (layout.call_chain) {
		put_call_chain(script, &sample->stack, fields);
	} else if (fields & FIELD_IP) {
		buffer_put_u8(out, ' ');
		put_hex(out, sample->leaf.address, WORD_WIDTH);
		frame_put_place(&script->frames, out, &sample->leaf, fields);
	}
	put_line_end(script, sample, fields);
	err = end_line(script);
	if (script->awaits_running && sample->event->role == EVENT_RUNNING && out->size > held_size)
		put_before_held_text(script, held_size);
	return err;
}

static bool is_shown(const struct script_settings *settings, uint32_t type)
{
	switch (type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return settings->show.tasks;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return settings->show.mappings;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return settings->show.switches;
	case PERF_RECORD_NAMESPACES:
		return settings->show.namespaces;
	case PERF_RECORD_CGROUP:
		return settings->show.cgroups;
	case PERF_RECORD_LOST:
		return settings->show.lost;
	case RECORD_FINISHED_ROUND:
		return settings->show.rounds;
	case PERF_RECORD_KSYMBOL:
		return settings->show.bpf || settings->show.text_pokes;
	case PERF_RECORD_BPF_EVENT:
		return settings->show.bpf;
	case PERF_RECORD_TEXT_POKE:
		return settings->show.text_pokes;
	default:
		return false;
	}
}

static struct error *print_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct script *script = CONTAINER_OF(sink, struct script, sink);
	const struct record *record = sideband->record;
	if (is_shown(script->settings, record->type)) {
		const char *comm = sideband->task.tid == -1 ? "swapper" : sideband->task.comm;
		if (record->event)
			put_start(script, layout_of(script, record->event), comm,
				  &sideband->side->id, record);
		side_record_put_text(&script->out, record, sideband->side);
		buffer_put_u8(&script->out, '\n');
	}
	// Whoever pipes a running recorder into this wants to see each round as it ends.
	bool is_due = record->type == RECORD_FINISHED_ROUND && script->recording->layout.pipe;
	return is_due || is_full(script) ? script_flush(script) : NULL;
}

static struct error *find_event(const struct recording *recording, const char *name,
				const struct event_desc **out)
{
	if (!name)
		return NULL;
	vector_for_each(event, &recording->events) {
		*out = *event;
		if (text_equal((*event)->name, name))
			return NULL;
	}
	return error_hint(error_create(0, "the recording has no event '%s'", name),
			  "'dwell evlist' lists its events");
}

struct error *script_create(FILE *out, const struct script_settings *settings,
			    const struct recording *recording, const struct filter *filter,
			    struct script **created)
{
	SCOPED(script_release) struct script *script = NEW(struct script);
	*script = (struct script){
		.sink = { .ignores_names = true,
			  .sample = print_sample,
			  .sideband = print_sideband },
		.stream = out,
		.settings = settings,
		.recording = recording,
		.filter = filter,
		.frames = { settings->full_source_path },
		.switched_off = settings->switch_on,
		.awaits_running = was_made_by_run(recording),
	};
	lay_out_events(script);
	struct error *err = field_choice_check(&settings->fields, recording);
	if (!err)
		err = find_event(recording, settings->switch_on, &script->switch_on);
	if (!err)
		err = find_event(recording, settings->switch_off, &script->switch_off);
	if (!err)
		*created = TAKE(script);
	return err;
}

void script_destroy(struct script *script)
{
	if (!script)
		return;
	buffer_deinit(&script->out);
	vector_deinit(&script->layouts);
	frame_printer_deinit(&script->frames);
	trace_printer_destroy(script->traces);
	free(script);
}

struct sink *script_as_sink(struct script *script)
{
	return &script->sink;
}
