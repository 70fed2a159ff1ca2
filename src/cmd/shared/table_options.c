#include "cmd/shared/table_options.h"

#include "base/text.h"
#include "base/units.h"
#include "view/script/trace_text.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"
#define DEFAULT_QUANTUM_NS (100 * NS_PER_MS)

static struct error *parse_percentage(void *field, const char *value)
{
	*(bool *)field = text_equal(value, "relative");
	if (*(bool *)field || text_equal(value, "absolute"))
		return NULL;
	return error_hint(error_create(0, "'%s' is not a kind of percentage", value),
			  "use relative or absolute");
}

#define ARG(field) offsetof(struct table_args, field)

const struct option_spec table_options[] = {
	{ 's', "sort", ARG_STRING, ARG(sort),
	  "What tells rows apart: comm, pid, tid, tgid, cpu, cgroup, time, dso, symbol, symbol_size, srcline, srcfile, parent, trace, syscall, object, span, span_time, parallelism; for waits reason, waker, owner and cpu_holder; for branches dso_from, symbol_from, srcline_from, addr_from, their _to forms, mispredict, abort, in_tx and cycles",
	  "KEYS" },
	{ 0, "percentage", ARG_CUSTOM, ARG(relative),
	  "Whether shares are of all samples (absolute) or of those that pass the filters (relative)",
	  "KIND", .parse = parse_percentage },
	{ 'x', "exclude-other", ARG_FLAG, ARG(only_with_parent),
	  "Only samples that have a caller that --parent matches" },
	{ 0, "ignore-callees", ARG_STRING, ARG(ignore_callees),
	  "Count all that these functions call as their own cost", "REGEX" },
	{ 0, "time-quantum", ARG_MILLISECONDS, ARG(time_quantum_ns),
	  "The length of the slices for the sort key 'time' (default: 100ms)" },
	{ 'v', "verbose", ARG_FLAG, ARG(verbose),
	  "Name binaries by their whole paths, and C++ functions with their parameters" },
	{ 0 },
};

// Does nothing without a text, or if that was compiled before.
static struct error *compile(const char *text, regex_t **out)
{
	if (!text || *out)
		return NULL;
	SCOPED(memory_release) regex_t *pattern = NEW(regex_t);
	int failure = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	if (!failure) {
		*out = TAKE(pattern);
		return NULL;
	}
	char cause[128];
	regerror(failure, pattern, cause, sizeof cause);
	return error_hint(error_create(0, "'%s' is not a regular expression: %s", text, cause),
			  "the syntax is that of 'grep -E'");
}

static void describe_trace(void *printer, const struct sample *sample, struct buffer *out)
{
	trace_printer_put(printer, out, sample);
}

struct error *table_args_prepare(struct table_args *args, const struct recording *recording,
				 struct table_settings *table, struct profile_settings *settings,
				 struct naming *naming)
{
	bool needs_parent = args->only_with_parent || key_list_has(&table->keys, KEY_PARENT);
	const char *parent = args->parent ? args->parent : needs_parent ? DEFAULT_PARENT : NULL;
	struct error *err = compile(parent, &args->parent_pattern);
	if (err || (err = compile(args->ignore_callees, &args->callee_pattern)))
		return err;
	table->parent = args->parent_pattern;
	table->ignore_callees = args->callee_pattern;
	table->only_with_parent = args->only_with_parent;
	table->relative = args->relative;
	table->verbose = args->verbose;
	table->waits_end_in_user |= table->wall;

	key_list_require(&table->keys, settings, naming);
	settings->stacks |= table->parent || table->ignore_callees || table->wall;
	if (key_list_has(&table->keys, KEY_TIME))
		settings->labels.time_quantum_ns =
			args->time_quantum_ns ? args->time_quantum_ns : DEFAULT_QUANTUM_NS;
	if (!key_list_has(&table->keys, KEY_TRACE))
		return NULL;
	trace_printer_destroy(TAKE(args->trace_printer));
	err = trace_printer_create(recording, &args->trace_printer);
	settings->labels.describe = describe_trace;
	settings->labels.describe_context = args->trace_printer;
	return err;
}

// A function's callees count for it wherever they are, so binaries and functions must choose rows
// and not samples.
static struct error *filter_rows(struct table_args *args, struct input *input,
				 const struct filter_settings *filter, struct table_settings *table)
{
	table->places = filter;
	args->sample_filter = *filter;
	args->sample_filter.dsos = args->sample_filter.symbols = (string_vector){ 0 };
	filter_destroy(TAKE(input->filter));
	return filter_create(&args->sample_filter, input->recording, &input->filter);
}

struct error *table_args_read(struct table_args *args, struct input *input,
			      const struct filter_settings *filter, struct table_settings *table,
			      struct profile_settings settings, struct naming naming)
{
	struct error *err = table_args_prepare(args, input->recording, table, &settings, &naming);
	if (!err && (table->children || table->wall))
		err = filter_rows(args, input, filter, table);
	return err ? err : input_read_profile(input, &settings, &naming);
}

struct error *separator_parse(void *field, const char *value)
{
	*(const char **)field = value;
	if (*value && *value != '.')
		return NULL;
	return error_hint(error_create(0, "'%s' cannot separate columns", value), "try a comma");
}

static void destroy_pattern(regex_t *pattern)
{
	if (pattern)
		regfree(pattern);
	free(pattern);
}

void table_args_deinit(struct table_args *args)
{
	destroy_pattern(args->parent_pattern);
	destroy_pattern(args->callee_pattern);
	trace_printer_destroy(args->trace_printer);
}
