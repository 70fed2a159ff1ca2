#include "view/records/event_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/tracing/tracepoint.h"

struct bit_name {
	uint64_t bit;
	const char *name;
};

// clang-format off
#define SAMPLE(name) { PERF_SAMPLE_##name, #name }
#define READ(name) { PERF_FORMAT_##name, #name }
#define BRANCH(name) { PERF_SAMPLE_BRANCH_##name, #name }
#define FLAG(field) { #field, attr->field }
// clang-format on

// In the order in which perf lists them.
static const struct bit_name sample_type_bits[] = { SAMPLE(IP),
						    SAMPLE(TID),
						    SAMPLE(TIME),
						    SAMPLE(ADDR),
						    SAMPLE(READ),
						    SAMPLE(CALLCHAIN),
						    SAMPLE(ID),
						    SAMPLE(CPU),
						    SAMPLE(PERIOD),
						    SAMPLE(STREAM_ID),
						    SAMPLE(RAW),
						    SAMPLE(BRANCH_STACK),
						    SAMPLE(REGS_USER),
						    SAMPLE(STACK_USER),
						    SAMPLE(IDENTIFIER),
						    SAMPLE(REGS_INTR),
						    SAMPLE(DATA_SRC),
						    SAMPLE(WEIGHT),
						    SAMPLE(TRANSACTION),
						    SAMPLE(PHYS_ADDR),
						    SAMPLE(AUX),
						    SAMPLE(CGROUP),
						    SAMPLE(DATA_PAGE_SIZE),
						    SAMPLE(CODE_PAGE_SIZE),
						    SAMPLE(WEIGHT_STRUCT),
						    { 0 } };
static const struct bit_name read_format_bits[] = {
	READ(TOTAL_TIME_ENABLED), READ(TOTAL_TIME_RUNNING), READ(ID), READ(GROUP), READ(LOST), { 0 }
};
static const struct bit_name branch_type_bits[] = {
	BRANCH(USER),	   BRANCH(KERNEL),     BRANCH(HV),	  BRANCH(ANY),
	BRANCH(ANY_CALL),  BRANCH(ANY_RETURN), BRANCH(IND_CALL),  BRANCH(ABORT_TX),
	BRANCH(IN_TX),	   BRANCH(NO_TX),      BRANCH(COND),	  BRANCH(CALL_STACK),
	BRANCH(IND_JUMP),  BRANCH(CALL),       BRANCH(NO_FLAGS),  BRANCH(NO_CYCLES),
	BRANCH(TYPE_SAVE), BRANCH(HW_INDEX),   BRANCH(PRIV_SAVE), { 0 }
};

struct attr_text {
	struct buffer *out;
	const char *equals;
	bool any;
};

static bool put_label(struct attr_text *text, const char *name, uint64_t value)
{
	if (value)
		buffer_printf(text->out, "%s%s%s", text->any ? ", " : "", name, text->equals);
	text->any |= value != 0;
	return value;
}

static void put_number(struct attr_text *text, const char *name, uint64_t value)
{
	if (put_label(text, name, value))
		buffer_printf(text->out, "%" PRIu64, value);
}

static void put_mask(struct attr_text *text, const char *name, uint64_t value)
{
	if (put_label(text, name, value))
		buffer_printf(text->out, "%#" PRIx64, value);
}

static void put_set(struct attr_text *text, const char *name, uint64_t value,
		    const struct bit_name *bits)
{
	put_label(text, name, value);
	for (const char *separator = ""; bits->name; bits++) {
		if (value & bits->bit) {
			buffer_printf(text->out, "%s%s", separator, bits->name);
			separator = "|";
		}
	}
}

#define NUMBER(field) put_number(text, #field, attr->field)
#define MASK(field) put_mask(text, #field, attr->field)

static void put_flags(struct attr_text *text, const struct perf_event_attr *attr)
{
	const struct {
		const char *name;
		unsigned value;
	} flags[] = {
		FLAG(disabled),
		FLAG(inherit),
		FLAG(pinned),
		FLAG(exclusive),
		FLAG(exclude_user),
		FLAG(exclude_kernel),
		FLAG(exclude_hv),
		FLAG(exclude_idle),
		FLAG(mmap),
		FLAG(comm),
		FLAG(freq),
		FLAG(inherit_stat),
		FLAG(enable_on_exec),
		FLAG(task),
		FLAG(watermark),
		FLAG(precise_ip),
		FLAG(mmap_data),
		FLAG(sample_id_all),
		FLAG(exclude_host),
		FLAG(exclude_guest),
		FLAG(exclude_callchain_kernel),
		FLAG(exclude_callchain_user),
		FLAG(mmap2),
		FLAG(comm_exec),
		FLAG(use_clockid),
		FLAG(context_switch),
		FLAG(write_backward),
		FLAG(namespaces),
		FLAG(ksymbol),
		FLAG(bpf_event),
		FLAG(aux_output),
		FLAG(cgroup),
		FLAG(text_poke),
		FLAG(build_id),
		FLAG(inherit_thread),
		FLAG(remove_on_exec),
		FLAG(sigtrap),
	};
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		put_number(text, flags[i].name, flags[i].value);
}

void attr_put_text(struct buffer *out, const struct perf_event_attr *attr, const char *equals)
{
	struct attr_text *text = &(struct attr_text){ out, equals };
	NUMBER(type);
	NUMBER(size);
	MASK(config);
	put_number(text, "{ sample_period, sample_freq }", attr->sample_period);
	put_set(text, "sample_type", attr->sample_type, sample_type_bits);
	put_set(text, "read_format", attr->read_format, read_format_bits);
	put_flags(text, attr);
	put_number(text, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
	NUMBER(bp_type);
	put_mask(text, "{ bp_addr, config1 }", attr->config1);
	put_mask(text, "{ bp_len, config2 }", attr->config2);
	put_set(text, "branch_sample_type", attr->branch_sample_type, branch_type_bits);
	MASK(sample_regs_user);
	NUMBER(sample_stack_user);
	put_number(text, "clockid", (uint32_t)attr->clockid);
	MASK(sample_regs_intr);
	NUMBER(aux_watermark);
	NUMBER(sample_max_stack);
	NUMBER(aux_sample_size);
	NUMBER(sig_data);
}

void group_put_text(struct buffer *out, const struct recording *recording,
		    const struct event_desc *leader)
{
	text_put_printable(out, leader->group_name ? leader->group_name : "");
	for (uint32_t i = 0; i < leader->group_size; i++) {
		buffer_put_u8(out, i ? ',' : '{');
		text_put_printable(out, recording->events.items[leader->index + i]->name);
	}
	buffer_put_u8(out, '}');
}

static void put_trace_fields(struct buffer *out, const struct event_desc *event)
{
	if (event->attr.type != PERF_TYPE_TRACEPOINT) {
		buffer_put_text(out, "(not a tracepoint)");
		return;
	}
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	tracepoint_list_fields(event->tracepoint_format, false, &names);
	for (size_t i = 0; i < names.count; i++)
		buffer_printf(out, "%s%s", i ? "," : "trace_fields: ", names.items[i]);
	if (!names.count)
		buffer_put_text(out, "(no trace field)");
}

static void put_event(struct buffer *out, const struct event_desc *event,
		      const struct event_list_settings *settings)
{
	text_put_printable(out, event->name);
	if (settings->attributes) {
		buffer_put_text(out, ": ");
		attr_put_text(out, &event->attr, ": ");
	} else if (settings->frequency) {
		buffer_printf(out, ": sample_%s=%" PRIu64, event->attr.freq ? "freq" : "period",
			      (uint64_t)event->attr.sample_period);
	}
	if (settings->trace_fields) {
		buffer_put_text(out, settings->attributes || settings->frequency ? ", " : ": ");
		put_trace_fields(out, event);
	}
}

void event_list_print(FILE *out, const struct recording *recording,
		      const struct event_list_settings *settings)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	vector_for_each(each, &recording->events) {
		const struct event_desc *event = *each;
		if (settings->groups && event->leader != event->index)
			continue;
		if (settings->groups && event->group_size > 1)
			group_put_text(&text, recording, event);
		else
			put_event(&text, event, settings);
		buffer_put_u8(&text, '\n');
	}
	fputs(buffer_text(&text), out);
}
