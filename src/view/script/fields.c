#include "view/script/fields.h"

#include "base/text.h"

static const struct field_spec {
	const char *name;
	uint32_t field;
	uint64_t needs; // One of these sample fields.
	const char *record_flag; // Which gives it.
} field_specs[] = {
	{ "comm", FIELD_COMM },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", FIELD_MISC },
	{ "tod", FIELD_TOD },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", FIELD_PERIOD },
	{ "event", FIELD_EVENT },
	{ "trace", FIELD_TRACE },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT_TYPE, "-W" },
	{ "ins_lat", FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "cgroup", FIELD_CGROUP, PERF_SAMPLE_CGROUP, "--all-cgroups" },
	{ "reason", FIELD_REASON },
	{ "waker", FIELD_WAKER },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP },
	{ "sym", FIELD_SYM },
	{ "symoff", FIELD_SYMOFF },
	{ "dso", FIELD_DSO },
	{ "srcline", FIELD_SRCLINE },
	{ "iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", FIELD_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", FIELD_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstackoff", FIELD_BRSTACKOFF, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
};

static const char *const fields_not_built[] = {
	"flags",   "bpf-output", "brstackinsn", "brstackinsnlen", "callindent",
	"insn",	   "insnlen",	 "disasm",	"synth",	  "metric",
	"srccode", "ipc",	 "machine_pid", "vcpu",
};

enum {
	PLACE_FIELDS = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
	COMMON_FIELDS = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT,
	MEMORY_FIELDS = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
			FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE,
};

static struct error *find_field(const char *name, uint32_t *field)
{
	struct spelling spelling = { .word = name };
	for (size_t i = 0; i < ARRAY_SIZE(field_specs); i++) {
		*field = field_specs[i].field;
		if (text_equal(name, field_specs[i].name))
			return NULL;
		spelling_offer(&spelling, field_specs[i].name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields_not_built); i++)
		if (text_equal(name, fields_not_built[i]))
			return error_hint(
				error_create(0, "the field '%s' is not built", name),
				"'dwell annotate' shows instructions and source, and perf reads the same file");
	struct error *err = error_create(0, "unknown field '%s'", name);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) : err;
}

// Moves *text past a prefix such as "sw:". Without one, all kinds are meant.
static struct error *take_kinds(const char **text, int *first, int *last)
{
	static const char *const prefixes[KIND_OTHER] = { "hw:", "sw:", "trace:", "raw:",
							  "break:" };
	*first = 0;
	*last = KIND_COUNT - 1;
	const char *colon = strchr(*text, ':');
	if (!colon)
		return NULL;
	for (int kind = 0; kind < KIND_OTHER; kind++) {
		if (text_starts_with(*text, prefixes[kind])) {
			*first = *last = kind;
			*text = colon + 1;
			return NULL;
		}
	}
	return error_hint(
		error_create(0, "unknown kind of event '%.*s'", (int)(colon - *text), *text),
		"use hw, sw, trace, raw or break");
}

static struct error *parse_list(const char *text, struct kind_choice *out)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	text_split(text, ',', &names);
	size_t changes = 0;
	vector_for_each(each, &names) {
		char sign = **each;
		bool is_change = sign == '+' || sign == '-';
		uint32_t field = 0;
		struct error *err = find_field(*each + is_change, &field);
		if (err)
			return err;
		changes += is_change;
		*(sign == '-' ? &out->removed : &out->added) |= field;
	}
	if (changes && changes < names.count)
		return error_hint(error_create(0, "'%s' mixes changes with a list of fields", text),
				  "put + or - before every field, or before none");
	out->replaces_defaults = !changes;
	return NULL;
}

struct error *field_choice_parse(void *choice, const char *text)
{
	int first, last;
	struct kind_choice list = { 0 };
	struct error *err = take_kinds(&text, &first, &last);
	if (!err)
		err = parse_list(text, &list);
	if (!err && first != last && !list.added && !list.removed)
		err = error_hint(error_create(0, "no field is named"), "try -F comm,tid,ip,sym");
	for (int kind = first; kind <= last && !err; kind++) {
		struct kind_choice *chosen = &((struct field_choice *)choice)->kinds[kind];
		if (list.replaces_defaults)
			*chosen = list;
		chosen->added = (chosen->added | list.added) & ~list.removed;
		chosen->removed = (chosen->removed & ~list.added) | list.removed;
	}
	return err;
}

static enum event_kind kind_of(const struct event_desc *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return KIND_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return KIND_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return KIND_TRACEPOINT;
	case PERF_TYPE_RAW:
		return KIND_RAW;
	case PERF_TYPE_BREAKPOINT:
		return KIND_BREAKPOINT;
	default:
		return KIND_OTHER;
	}
}

static bool can_supply(const struct event_desc *event, const struct field_spec *spec)
{
	return !spec->needs || event->attr.sample_type & spec->needs;
}

static struct error *explain_missing(const struct field_spec *spec,
				     const struct recording *recording)
{
	if (spec->field == FIELD_TOD)
		return error_hint(
			error_create(
				0,
				"-F tod: the recording does not tie its clock to the time of day"),
			"record it again with this dwell, or with 'perf record -k monotonic'");
	// perf2bolt always asks for this field, and goes on only if it is refused in these words.
	if (spec->field == FIELD_ADDR)
		return error_create(
			0,
			"-F addr: Samples for '%s' event do not have ADDR attribute set. "
			"Cannot print 'addr' field. To get it, record with -d",
			recording->events.items[0]->name);
	struct error *err = error_create(0, "-F %s: the samples do not hold that", spec->name);
	return spec->record_flag ? error_hint(err, "record with %s", spec->record_flag) : err;
}

struct error *field_choice_check(const struct field_choice *choice,
				 const struct recording *recording)
{
	for (const struct field_spec *spec = field_specs;
	     spec < field_specs + ARRAY_SIZE(field_specs); spec++) {
		bool wanted = false, supplied = false;
		vector_for_each(event, &recording->events) {
			wanted |= (choice->kinds[kind_of(*event)].added & spec->field) != 0;
			supplied |= can_supply(*event, spec);
		}
		if (spec->field == FIELD_TOD)
			supplied = recording->clock.wall_ns;
		if (wanted && !supplied)
			return explain_missing(spec, recording);
	}
	return NULL;
}

static uint32_t default_fields(const struct event_desc *event, bool with_call_chains)
{
	enum event_kind kind = kind_of(event);
	uint32_t fields = COMMON_FIELDS;
	if (kind == KIND_TRACEPOINT)
		fields |= FIELD_TRACE | (with_call_chains ? PLACE_FIELDS : 0);
	else
		fields |= FIELD_PERIOD | PLACE_FIELDS | (kind == KIND_RAW ? MEMORY_FIELDS : 0);
	for (size_t i = 0; i < ARRAY_SIZE(field_specs); i++)
		if (!can_supply(event, &field_specs[i]))
			fields &= ~field_specs[i].field;
	return fields;
}

uint32_t field_choice_for_event(const struct field_choice *choice, const struct event_desc *event,
				bool with_call_chains)
{
	const struct kind_choice *chosen = &choice->kinds[kind_of(event)];
	uint32_t fields = chosen->replaces_defaults ? 0 : default_fields(event, with_call_chains);
	return (fields | chosen->added) & ~chosen->removed;
}
