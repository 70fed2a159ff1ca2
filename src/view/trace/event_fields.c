#include "view/trace/event_fields.h"

#include "base/text.h"
#include "kernel/syscalls/parameters.h"
#include "view/trace/values.h"

enum { MAX_FIELDS = 256, MAX_FIELD_TEXT = 1024, SHOWN_BYTES = 32 };

struct event_field {
	struct parameter parameter;
	struct tracepoint_field place;
	enum { FIELD_NUMBER, FIELD_TEXT, FIELD_BYTES } shape;
};
typedef VECTOR(struct event_field) field_vector;

void field_printer_deinit(struct field_printer *printer)
{
	id_map_for_each(entry, &printer->fields_by_event) {
		field_vector *fields = entry->pointer;
		vector_for_each(field, fields)
			parameter_deinit(&field->parameter);
		vector_deinit(fields);
		free(fields);
	}
	id_map_deinit(&printer->fields_by_event);
}

static struct event_field describe_field(struct type_index *types, const struct event_desc *event,
					 const char *declaration)
{
	struct event_field field = { parameter_from_declaration(types, declaration) };
	field.place = tracepoint_find_field(event, field.parameter.name);
	if (strchr(declaration, '['))
		field.shape = strstr(declaration, "char") && !strstr(declaration, "unsigned") ?
				      FIELD_TEXT :
				      FIELD_BYTES;
	// The tracepoints of system calls give each argument a whole register, whatever its type.
	else if (!text_starts_with(event->tracepoint_format, "name: sys_enter_"))
		field.parameter.size = MAX(MIN(field.place.size, sizeof(uint64_t)), 1);
	return field;
}

static const field_vector *fields_of(struct field_printer *printer, const struct event_desc *event)
{
	struct id_entry *entry = id_map_put(&printer->fields_by_event, event->index);
	if (entry->pointer)
		return entry->pointer;
	field_vector *fields = entry->pointer = NEW(field_vector);
	SCOPED(string_vector_deinit) string_vector declarations = { 0 };
	tracepoint_list_fields(event->tracepoint_format, true, &declarations);
	for (size_t i = 0; i < MIN(declarations.count, (size_t)MAX_FIELDS); i++)
		if (!text_ends_with(declarations.items[i], " __syscall_nr"))
			vector_push(fields,
				    describe_field(printer->types, event, declarations.items[i]));
	return fields;
}

static void put_bytes(struct buffer *out, struct cursor data, const struct tracepoint_field *field)
{
	uint64_t place = tracepoint_number(data, field);
	cursor_take(&data, field->is_dynamic ? place & 0xffff : field->offset, 1);
	struct cursor bytes = cursor_split(&data, field->is_dynamic ? place >> 16 : field->size);
	buffer_put_u8(out, '[');
	for (size_t i = 0; bytes.left && i < SHOWN_BYTES; i++)
		buffer_printf(out, i ? " %02x" : "%02x", cursor_u8(&bytes));
	buffer_put_text(out, bytes.left ? "...]" : "]");
}

void field_printer_put(struct field_printer *printer, struct buffer *out,
		       const struct sample *sample)
{
	struct cursor data = tracepoint_data(sample->record, sample->fields);
	const field_vector *fields = fields_of(printer, sample->event);
	size_t start = out->size;
	vector_for_each(field, fields) {
		uint64_t word = tracepoint_number(data, &field->place);
		if (field->shape == FIELD_NUMBER && !value_is_shown(&field->parameter, word))
			continue;
		value_put_label(out, start, field->parameter.name);
		char text[MAX_FIELD_TEXT];
		if (field->shape == FIELD_TEXT) {
			tracepoint_string(data, &field->place, text, sizeof text);
			value_put_quoted(out, text, strlen(text));
		} else if (field->shape == FIELD_BYTES) {
			put_bytes(out, data, &field->place);
		} else {
			value_put(out, &field->parameter, word);
		}
	}
}
