#include "kernel/probe/syntax.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "base/units.h"

static size_t identifier_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

static struct error *check_name(const char *name)
{
	size_t length = identifier_length(name);
	if (length && !name[length] && length <= MAX_PROBE_NAME)
		return NULL;
	return error_hint(error_create(0, "'%s' cannot be a name", name),
			  "use up to %d letters, digits and underscores", MAX_PROBE_NAME);
}

// Copies up to the first of `stops`. A backslash protects a character, and "::" stops nothing.
static char *take_until(const char **text, const char *stops)
{
	struct buffer word = { 0 };
	const char *next = *text;
	for (; *next; next++) {
		if (next[0] == ':' && next[1] == ':')
			buffer_put_u8(&word, *next++);
		else if (next[0] == '\\' && next[1])
			next++;
		else if (strchr(stops, *next))
			break;
		buffer_put_u8(&word, *next);
	}
	*text = next;
	return buffer_text(&word);
}

static struct error *parse_line_number(const char *text, uint32_t *line)
{
	uint64_t number = 0;
	struct error *err = parse_u64(text, &number);
	*line = (uint32_t)number;
	return err || number <= INT32_MAX ? err : error_create(0, "there is no line %s", text);
}

static struct error *parse_suffix(char mark, const char *value, struct probe_spec *spec)
{
	if (mark == ':')
		return parse_line_number(value, &spec->line);
	if (mark == '+')
		return parse_u64(value, &spec->offset);
	if (mark == '%' && !text_equal(value, "return"))
		return error_hint(error_create(0, "unknown suffix '%%%s'", value),
				  "did you mean '%%return'?");
	if (mark == '%') {
		spec->is_return = true;
		return NULL;
	}
	if (!*value || (mark == '@' && spec->file))
		return error_create(0, "expected one %s", mark == '@' ? "file" : "pattern");
	*(mark == '@' ? &spec->file : &spec->pattern) = string_copy(value);
	return NULL;
}

// A C function has no dot in its name, but the compiler's clones do: "parse.isra.0".
static bool looks_like_file(const char *name, char next)
{
	const char *dot = strrchr(name, '.');
	return dot && isalpha((unsigned char)dot[1]) && !text_equal(dot, ".cold") &&
	       (next == ':' || next == ';');
}

static struct error *parse_place(const char *text, struct probe_spec *spec)
{
	char *name = take_until(&text, "@:+%;");
	*(looks_like_file(name, *text) ? &spec->file : &spec->function) = name;
	if (!*name)
		return error_create(0, "expected a function or a file");
	struct error *err = NULL;
	if (spec->function && text_starts_with(name, "0x")) {
		err = parse_u64(name, &spec->offset);
		free(TAKE(spec->function));
	}
	int positions = !spec->function && !spec->file;
	while (!err && *text) {
		char mark = *text++;
		// A pattern runs to the end, and keeps its backslashes for fnmatch.
		SCOPED(memory_release)
		char *value = mark == ';' ? string_copy(text) : take_until(&text, "@:+%;");
		text += mark == ';' ? strlen(text) : 0;
		positions += mark != '@';
		err = parse_suffix(mark, value, spec);
	}
	if (!err && positions > 1 + (spec->is_return && !spec->function && !spec->file))
		return error_create(0, "give only one of +OFFSET, :LINE, ;PATTERN and %%return");
	return err;
}

// [[GROUP:]EVENT=]PLACE
static struct error *parse_head(const char *text, struct probe_spec *spec)
{
	size_t length = strcspn(text, "=;@+%");
	if (text[length] == '=') {
		const char *colon = memchr(text, ':', length), *event = colon ? colon + 1 : text;
		spec->group = colon ? string_copy_n(text, colon - text) : NULL;
		spec->event = string_copy_n(event, text + length - event);
		struct error *err = error_first(colon ? check_name(spec->group) : NULL,
						check_name(spec->event));
		if (err)
			return err;
		text += length + 1;
	}
	spec->text = string_copy(text);
	const char *colon = strchr(text, ':');
	spec->is_marker = *text == '%' || (text_starts_with(text, "sdt_") && colon &&
					   !isdigit((unsigned char)colon[1]));
	if (!spec->is_marker)
		return parse_place(text, spec);
	spec->function = string_copy(text + (*text == '%'));
	return NULL;
}

static struct error *parse_step(const char **text, struct probe_step *step)
{
	if (**text == '[') {
		char *end;
		step->index = strtoll(*text + 1, &end, 0);
		if (end == *text + 1 || *end != ']' || step->index != (int32_t)step->index)
			return error_create(0, "expected a number and ']' at '%s'", *text);
		*text = end + 1;
		return NULL;
	}
	step->through_pointer = text_starts_with(*text, "->");
	const char *member = *text + (step->through_pointer ? 2 : 1);
	size_t length = step->through_pointer || **text == '.' ? identifier_length(member) : 0;
	if (!length)
		return error_create(0, "expected ->MEMBER, .MEMBER or [INDEX] at '%s'", *text);
	step->member = string_copy_n(member, length);
	*text = member + length;
	return NULL;
}

static struct error *parse_argument(const char *text, struct probe_argument *argument)
{
	size_t length = identifier_length(text);
	if (length && text[length] == '=') {
		argument->name = string_copy_n(text, length);
		text += length + 1;
	}
	argument->text = string_copy(text);
	if (text_equal(text, "$params") || text_equal(text, "$vars")) {
		argument->variable = string_copy(text);
		return argument->name ? error_create(0, "%s takes no name", text) : NULL;
	}
	if (*text && strchr("%@$+-\\", *text))
		return NULL;
	length = identifier_length(text);
	if (!length)
		return error_create(0, "expected a variable, or one of the kernel's fetches");
	argument->variable = string_copy_n(text, length);
	struct error *err = NULL;
	for (text += length; !err && *text && *text != ':';)
		err = parse_step(&text, vector_add(&argument->steps));
	if (!err && *text)
		argument->type = string_copy(text + 1);
	return err;
}

struct error *probe_spec_parse(const char *text, struct probe_spec *out)
{
	SCOPED(memory_release) char *copy = string_copy(text);
	char *rest = NULL;
	static const char blanks[] = " \t\r\n\v\f";
	const char *word = strtok_r(copy, blanks, &rest);
	struct error *err = parse_head(word ? word : "", out);
	while (!err && (word = strtok_r(NULL, blanks, &rest)))
		err = error_wrap(parse_argument(word, vector_add(&out->arguments)), "argument '%s'",
				 word);
	if (!err && out->arguments.count > MAX_PROBE_ARGUMENTS)
		err = error_create(0, "it has more than %d arguments", MAX_PROBE_ARGUMENTS);
	if (err && !err->hint)
		error_hint(err, "see 'dwell probe --help'");
	return error_wrap(err, "probe '%s'", text);
}

void probe_spec_deinit(struct probe_spec *spec)
{
	vector_for_each(argument, &spec->arguments) {
		vector_for_each(step, &argument->steps)
			free(step->member);
		free(argument->steps.items);
		free(argument->name);
		free(argument->text);
		free(argument->variable);
		free(argument->type);
	}
	free(spec->arguments.items);
	free(spec->text);
	free(spec->group);
	free(spec->event);
	free(spec->function);
	free(spec->file);
	free(spec->pattern);
	*spec = (struct probe_spec){ 0 };
}

static struct error *parse_lines(const char *text, struct line_range *range)
{
	SCOPED(memory_release) char *first = take_until(&text, "+-");
	struct error *err = parse_line_number(first, &range->start.line);
	if (err || !*text)
		return err;
	err = parse_line_number(text + 1, &range->last);
	if (*text == '+')
		range->last = range->start.line + MAX(range->last, 1) - 1;
	if (!err && range->last < range->start.line)
		return error_create(0, "they end before they start");
	return err;
}

struct error *line_range_parse(const char *text, struct line_range *out)
{
	const char *rest = text;
	char *name = take_until(&rest, "@:");
	out->last = UINT32_MAX;
	if (*rest == '@') {
		rest++;
		out->start.function = name;
		out->start.file = take_until(&rest, ":");
	} else {
		*(looks_like_file(name, ':') ? &out->start.file : &out->start.function) = name;
	}
	struct error *err = *rest ? parse_lines(rest + 1, out) : NULL;
	return error_wrap(err, "lines '%s'", text);
}

void line_range_deinit(struct line_range *range)
{
	probe_spec_deinit(&range->start);
}

static bool all_match(const char *terms, const char *name)
{
	SCOPED(string_vector_deinit) string_vector globs = { 0 };
	text_split(terms, '&', &globs);
	vector_for_each(glob, &globs) {
		bool negated = **glob == '!';
		if ((fnmatch(*glob + negated, name, 0) == 0) == negated)
			return false;
	}
	return true;
}

bool probe_filter_matches(const char *filter, const char *name)
{
	SCOPED(string_vector_deinit) string_vector choices = { 0 };
	text_split(filter, '|', &choices);
	vector_for_each(choice, &choices)
		if (all_match(*choice, name))
			return true;
	return false;
}

char *probe_name_from(const char *text)
{
	struct buffer name = { 0 };
	if (!identifier_length(text))
		buffer_put_u8(&name, '_');
	// Room is left for "__return" and a number.
	for (; *text && name.size < MAX_PROBE_NAME - 12; text++) {
		if (isalnum((unsigned char)*text) || *text == '_')
			buffer_put_u8(&name, *text);
		else if (!text_ends_with(buffer_text(&name), "_"))
			buffer_put_u8(&name, '_');
	}
	return buffer_text(&name);
}
