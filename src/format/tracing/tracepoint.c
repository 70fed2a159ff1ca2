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

// "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;"
bool tracepoint_next_field(const char **text, struct tracepoint_field *out)
{
	const char *start = strstr(*text, "\tfield");
	if (!start)
		return false;
	size_t length = strcspn(start, "\n");
	*text = start + length;
	SCOPED(memory_release) char *line = string_copy_n(start, length);
	*out = (struct tracepoint_field){ .offset = number_after(line, "offset:"),
					  .size = number_after(line, "size:"),
					  .is_dynamic = strstr(line, "__data_loc") };
	char *end = line + strcspn(line, ";");
	*end = '\0';
	if (end[-1] == ']' && strrchr(line, '['))
		*(end = strrchr(line, '[')) = '\0';
	while (end > line && is_name_character(end[-1]))
		end--;
	text_copy(out->name, sizeof out->name, end);
	return true;
}

struct tracepoint_field tracepoint_find_field(const struct event_desc *event, const char *name)
{
	struct tracepoint_field field;
	for (const char *text = event->tracepoint_format;
	     text && tracepoint_next_field(&text, &field);)
		if (text_equal(field.name, name))
			return field;
	return (struct tracepoint_field){ 0 };
}

bool event_is_tracepoint(const struct event_desc *event, const char *system, const char *name)
{
	if (!event->tracepoint_format || !event->tracepoint_system ||
	    !text_equal(event->tracepoint_system, system))
		return false;
	SCOPED(memory_release) char *first_line = string_printf("name: %s\n", name);
	return text_starts_with(event->tracepoint_format, first_line);
}

uint64_t tracepoint_number(struct cursor data, const struct tracepoint_field *field)
{
	cursor_take(&data, field->offset, 1);
	switch (field->size) {
	case 1:
		return cursor_u8(&data);
	case 2:
		return cursor_u16(&data);
	case 4:
		return cursor_u32(&data);
	case 8:
		return cursor_u64(&data);
	default:
		return 0;
	}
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
char *tracepoint_value_name(const struct event_desc *event, const char *field, unsigned table,
			    uint64_t value)
{
	SCOPED(memory_release) char *opening = string_printf("__print_symbolic(REC->%s", field);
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
