#include "binary/kernel/kallsyms.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "cmd/command.h"
#include "view/text/put.h"

static const struct option_spec options[] = {
	{ 0, "kallsyms", ARG_PATH, 0, "Read this in place of /proc/kallsyms" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 0 },
};

// The index has one name for an address, so this goes by the text, which has the aliases too.
static void put_functions(struct buffer *out, const char *name, const struct buffer *list,
			  struct kallsyms *kallsyms)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put(&text, list->bytes, list->size);
	struct lines lines = lines_make(&text);
	size_t start = out->size;
	for (char *line; (line = lines_next(&lines));) {
		uint64_t address;
		const char *type = text_take_hex(&line, &address) ? text_take_word(&line) : NULL;
		if (!type || !strchr("TtWw", *type) ||
		    !text_equal(text_take_word(&line) ?: "", name))
			continue;
		const struct symbol *function = kallsyms_find(kallsyms, NULL, address);
		const char *module = text_take_word(&line);
		SCOPED(memory_release)
		char *range = string_printf("%#" PRIx64 "-%#" PRIx64, address,
					    function ? function->start + function->size : address);
		put_printable_line(out, "%s: %s %s %s (%s)", name, module ?: "[kernel]",
				   module ?: "[kernel.kallsyms]", range, range);
	}
	if (out->size == start)
		put_printable_line(out, "%s: not found", name);
}

static struct error *run_kallsyms(struct invocation *call, void *path)
{
	if (!call->operands.count)
		return command_usage_error(&kallsyms_command, call,
					   error_create(0, "name a function of the kernel"));
	SCOPED(buffer_deinit) struct buffer list = { 0 };
	struct error *err = file_read(*(char **)path ?: "/proc/kallsyms", MAX_KALLSYMS_SIZE, &list);
	if (err)
		return err;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	SCOPED(kallsyms_deinit) struct kallsyms kallsyms = { 0 };
	buffer_put(&text, list.bytes, list.size);
	kallsyms_init(&kallsyms, &text, true);
	if (kallsyms.hidden)
		return error_hint(error_create(0, "the kernel hides its addresses from this user"),
				  "run as root, with kernel.kptr_restrict below 2");
	text.size = 0;
	for (int i = 0; i < call->operands.count; i++)
		put_functions(&text, call->operands.words[i], &list, &kallsyms);
	fputs(buffer_text(&text), stdout);
	return NULL;
}

const struct command_spec kallsyms_command = {
	.name = "kallsyms",
	.summary = "Look up functions of the running kernel",
	.usage = "[OPTIONS] FUNCTION...",
	.description =
		"Prints the module and the addresses of each function, a line for each that has "
		"the name. As in perf, one that is not found does not change the exit status.",
	.options = options,
	.args_size = sizeof(char *),
	.run = run_kallsyms,
};
