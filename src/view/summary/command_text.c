#include "view/summary/command_text.h"

#include "base/text.h"
#include "view/text/put.h"

// As in "main.c", and unlike ".c", "-O2", a script's "os.exit(1)" or a compiler's "/tmp/cc1x.s".
static bool names_a_file(const char *word)
{
	const char *name = text_basename(word), *dot = strrchr(name, '.');
	return word[0] != '-' && dot && dot > name && dot[1] && !strpbrk(word, "()[]{}<>;=") &&
	       !text_starts_with(word, "/tmp/cc");
}

// After these, a compiler's command line names a file that it makes, not the one it works on.
static bool introduces_output(const char *word)
{
	return text_equal(word, "-o") || text_starts_with(word, "-M") ||
	       text_starts_with(word, "-dump") || text_equal(word, "-I") ||
	       text_equal(word, "-plugin");
}

void command_text_put(struct buffer *out, const struct profile_process *process, size_t width)
{
	const char *line = process->command_line ? process->command_line : process->comm;
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(line ? line : "", ' ', &words);
	if (!line || !words.count) {
		buffer_printf(out, "process %d", process->pid);
		return;
	}
	const char *program = text_basename(words.items[0]);
	line += strspn(line, " ") + (program - words.items[0]);
	if (strlen(line) <= width) {
		buffer_put_text(out, line);
		return;
	}
	size_t start = out->size;
	buffer_printf(out, "%s ...", program);
	size_t bare = out->size;
	for (size_t i = 1; i < words.count; i++)
		if (names_a_file(words.items[i]) && !introduces_output(words.items[i - 1]) &&
		    out->size - start + 1 + strlen(words.items[i]) <= width)
			buffer_printf(out, " %s", words.items[i]);
	if (out->size == bare) {
		out->size = start;
		buffer_printf(out, "%.*s...", whole_characters(line, width - strlen("...")), line);
	}
}
