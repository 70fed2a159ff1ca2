#include "cmd/shared/code_options.h"

#include "base/text.h"
#include "view/annotation/code_rows.h"

static struct error *parse_syntax(void *field, const char *value)
{
	bool intel = text_equal(value, "intel");
	if (!intel && !text_equal(value, "att"))
		return error_hint(error_create(0, "'%s' is not a syntax", value),
				  "use att or intel");
	*(bool *)field = intel;
	return NULL;
}

static struct error *parse_percent_type(void *field, const char *value)
{
	static const char *const types[] = { "local-period", "local-hits", "global-period",
					     "global-hits" };
	struct code_style *style = field;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (text_equal(value, types[i])) {
			style->global = text_starts_with(value, "global");
			style->by_hits = text_ends_with(value, "hits");
			return NULL;
		}
	}
	return error_hint(error_create(0, "'%s' is not a kind of percentage", value),
			  "use local-period, local-hits, global-period or global-hits");
}

#define ARG(field) offsetof(struct code_style, field)

const struct option_spec code_options[] = {
	{ 'M', "disassembler-style", ARG_CUSTOM, ARG(intel_syntax),
	  "The syntax of x86 instructions: att (default) or intel", "SYNTAX",
	  .parse = parse_syntax },
	{ 0, "no-source", ARG_FLAG, ARG(no_source),
	  "Show instructions without their source lines" },
	{ 0, "asm-raw", ARG_FLAG, ARG(raw_bytes), "Show each instruction's bytes" },
	{ 0, "percent-type", ARG_CUSTOM, 0,
	  "Annotate with shares of the function (local) or of everything (global), by weight "
	  "(period) or by samples (hits); default: local-period",
	  "TYPE", .parse = parse_percent_type },
	{ 0, "prefix", ARG_PATH, ARG(sources.prefix), "Look for source files under this folder",
	  "DIR" },
	{ 0, "prefix-strip", ARG_INT, ARG(sources.prefix_strip),
	  "With --prefix, first take this many folders off the paths of source files" },
	{ 0, "tui", ARG_IGNORED, 0, "The browser opens by itself on a terminal" },
	{ 0, "objdump", ARG_IGNORED, 0, "dwell disassembles by itself", "PATH" },
	{ 0, "addr2line", ARG_IGNORED, 0, "dwell reads debug information by itself", "PATH" },
	{ 0 },
};
