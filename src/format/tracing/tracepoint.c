#include "format/tracing/tracepoint.h"

#include <ctype.h>

#include "base/text.h"

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static uint32_t number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);
	return found ? (uint32_t)MIN(strtoull(found + strlen(label), NULL, 10), UINT32_MAX) : 0;
}

// "name: sched_switch\nID: 316\n"
bool tracepoint_identify(const char *format, char **name, uint64_t *id)
{
	const char *id_line = strstr(format, "\nID: ");
	if (!id_line || !text_starts_with(format, "name: "))
		return false;
	format += strlen("name: ");
	*name = string_copy_n(format, strcspn(format, "\n"));
	*id = strtoull(id_line + strlen("\nID: "), NULL, 10);
	return true;
}

// Takes "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;" off the text. Returns its
// declaration, which the caller frees, or NULL after the last field.
static char *take_field(const char **text, struct tracepoint_field *out)
{
	const char *start = *text ? strstr(*text, "\tfield:") : NULL;
	if (!start)
		return NULL;
	start += strlen("\tfield:");
	*text = start + strcspn(start, "\n");
	char *line = string_copy_n(start, (size_t)(*text - start));
	*out = (struct tracepoint_field){ .offset = number_after(line, "offset:"),
					  .size = number_after(line, "size:"),
					  .is_dynamic = strstr(line, "__data_loc") };
	line[strcspn(line, ";")] = '\0';
	const char *bracket = text_ends_with(line, "]") ? strrchr(line, '[') : NULL;
	const char *end = bracket ? bracket : line + strlen(line), *name = end;
	while (name > line && is_name_character(name[-1]))
		name--;
	text_copy(out->name, MIN(sizeof out->name, (size_t)(end - name) + 1), name);
	return line;
}

void tracepoint_list_fields(const char *format, bool declared, string_vector *out)
{
	struct tracepoint_field field;
	for (char *declaration; (declaration = take_field(&format, &field)); free(declaration))
		if (!text_starts_with(field.name, "common_"))
			vector_push(out, string_copy(declared ? declaration : field.name));
}

struct tracepoint_field tracepoint_find_field(const struct event_desc *event, const char *name)
{
	const char *format = event->tracepoint_format;
	struct tracepoint_field field;
	for (char *declaration; (declaration = take_field(&format, &field));) {
		free(declaration);
		if (text_equal(field.name, name))
			return field;
	}
	return (struct tracepoint_field){ 0 };
}

bool event_is_tracepoint(const struct event_desc *event, const char *system, const char *name)
{
	SCOPED(memory_release) char *own_name = NULL;
	uint64_t id;
	return event->tracepoint_format && event->tracepoint_system &&
	       text_equal(event->tracepoint_system, system) &&
	       tracepoint_identify(event->tracepoint_format, &own_name, &id) &&
	       text_equal(own_name, name);
}

void tracepoint_string(struct cursor data, const struct tracepoint_field *field, char *out,
		       size_t size)
{
	uint64_t place = tracepoint_number(data, field);
	cursor_take(&data, field->is_dynamic ? place & 0xffff : field->offset, 1);
	struct cursor text = cursor_split(&data, field->is_dynamic ? place >> 16 : field->size);
	size_t length = MIN(text.left, size - 1);
	cursor_read(&text, out, length);
	out[length] = '\0';
}

// The kernel's macros leave values such as "(0x01UL)" and "0x040 + 14".
static uint64_t take_sum(const char **text)
{
	uint64_t sum = 0;
	while (**text && **text != ',') {
		char *end = NULL;
		if (isdigit((unsigned char)**text) && !is_name_character((*text)[-1]))
			sum += strtoull(*text, &end, 0);
		*text = end ? end : *text + 1;
	}
	return sum;
}

// __print_symbolic(REC->field, { 1, "one" }, { 2, "two" })
static char *find_in_table(const struct event_desc *event, const char *macro, const char *field,
			   unsigned table, uint64_t value)
{
	SCOPED(memory_release) char *opening = string_printf("%s(REC->%s", macro, field);
	const char *text = event->tracepoint_format;
	for (unsigned i = 0; text && i <= table; i++)
		if ((text = strstr(text, opening)))
			text += strlen(opening);
	for (text = text ? strchr(text, '{') : NULL; text && *text == '{';) {
		text++;
		uint64_t entry = take_sum(&text);
		const char *name = strchr(text, '"');
		const char *end = name ? strchr(++name, '"') : NULL;
		if (!end)
			break;
		if (entry == value)
			return string_copy_n(name, (size_t)(end - name));
		text = end + 1 + strspn(end + 1, " },");
	}
	return NULL;
}

char *tracepoint_value_name(const struct event_desc *event, const char *field, unsigned table,
			    uint64_t value)
{
	return find_in_table(event, "__print_symbolic", field, table, value);
}

char *tracepoint_flag_name(const struct event_desc *event, const char *field, uint64_t flag)
{
	return find_in_table(event, "__print_flags", field, 0, flag);
}
