#include "view/script/frame_text.h"

#include "base/text.h"
#include "profile/filter.h"
#include "view/script/fields.h"
#include "view/text/put.h"

enum { MAX_KEPT_TEXT = 32 << 20, ADDRESS_WIDTH = 16 };

struct printed_frame {
	uint64_t offset;
	uint32_t binary_id, fields;
	uint32_t start, size; // In `texts`.
	bool is_return;
};

void frame_printer_deinit(struct frame_printer *printer)
{
	vector_deinit(&printer->printed);
	hash_index_deinit(&printer->index);
	buffer_deinit(&printer->texts);
}

// Scripts know code without a symbol as [unknown], so invented names stay out.
static const struct symbol *real_symbol(const struct frame *frame)
{
	const struct symbol *symbol = frame_symbol(frame);
	return symbol && !symbol->invented ? symbol : NULL;
}

// `name` stands in for the symbol's own, unless it is NULL.
static void put_function(struct buffer *out, const struct frame *frame, const char *name,
			 bool with_offset)
{
	const struct symbol *symbol = real_symbol(frame);
	if (!name)
		name = symbol ? binary_symbol_name(frame->binary, symbol) : UNKNOWN_NAME;
	text_put_printable(out, name);
	if (symbol && with_offset) {
		buffer_put_text(out, "+0x");
		put_hex(out, frame->offset - symbol->start, 0);
	}
}

void frame_put_function(struct buffer *out, const struct frame *frame, bool with_offset)
{
	put_function(out, frame, NULL, with_offset);
}

void frame_put_binary(struct buffer *out, const struct frame *frame)
{
	const char *name = frame->binary ? binary_desc(frame->binary)->path : UNKNOWN_NAME;
	// Scripts tell the kernel's code by the bracket in "[ext4]".
	if (frame->binary && binary_desc(frame->binary)->kind == BINARY_MODULE)
		name = binary_name(frame->binary);
	buffer_put_u8(out, '(');
	text_put_printable(out, name);
	buffer_put_u8(out, ')');
}

static void put_source_line(const struct frame_printer *printer, struct buffer *out,
			    const struct frame *frame, const struct source_place *place)
{
	if (!frame->binary)
		return;
	buffer_put_text(out, "\n  ");
	if (place && place->file) {
		text_put_printable(out, printer->full_source_path ? place->file :
								    text_basename(place->file));
		buffer_put_u8(out, ':');
		put_decimal(out, place->line, 0);
		return;
	}
	text_put_printable(out, binary_name(frame->binary));
	buffer_put_u8(out, '[');
	put_hex(out, binary_elf_vaddr(frame->binary, frame->offset), 0);
	buffer_put_u8(out, ']');
}

// `place` may be NULL. Only an inlined one names the function.
static void put_place(const struct frame_printer *printer, struct buffer *out,
		      const struct frame *frame, const struct source_place *place, bool inlined,
		      uint32_t fields)
{
	if (fields & FIELD_SYM) {
		buffer_put_u8(out, ' ');
		put_function(out, frame, inlined ? place->function : NULL, fields & FIELD_SYMOFF);
	}
	if (fields & FIELD_DSO && !inlined) {
		buffer_put_u8(out, ' ');
		frame_put_binary(out, frame);
	}
	if (fields & FIELD_SRCLINE)
		put_source_line(printer, out, frame, place);
	if (inlined)
		buffer_put_text(out, " (inlined)");
}

static size_t find_places(const struct frame *frame, uint32_t fields, bool inlines,
			  const struct source_place **places)
{
	*places = NULL;
	if (!frame->binary || !(inlines || fields & FIELD_SRCLINE))
		return 0;
	return binary_find_places(frame->binary, frame_lookup_offset(frame), fields & FIELD_SRCLINE,
				  places);
}

void frame_put_place(const struct frame_printer *printer, struct buffer *out,
		     const struct frame *frame, uint32_t fields)
{
	const struct source_place *places;
	size_t count = find_places(frame, fields, false, &places);
	put_place(printer, out, frame, count ? places : NULL, false, fields);
}

static void put_one_line(const struct frame_printer *printer, struct buffer *out,
			 const struct frame *frame, const struct source_place *place, bool inlined,
			 uint32_t fields)
{
	buffer_put_u8(out, '\t');
	bool in_file = frame->binary && binary_kind_is_file(binary_desc(frame->binary)->kind);
	put_hex(out, in_file ? frame->offset : frame->address, ADDRESS_WIDTH);
	put_place(printer, out, frame, place, inlined, fields);
	buffer_put_u8(out, '\n');
}

static void put_lines(const struct frame_printer *printer, struct buffer *out,
		      const struct frame *frame, uint32_t fields)
{
	const struct source_place *places;
	size_t count = find_places(frame, fields, fields & FIELD_INLINES, &places);
	size_t next = 0;
	for (; fields & FIELD_INLINES && next + 1 < count; next++)
		if (places[next].function)
			put_one_line(printer, out, frame, &places[next], true, fields);
	put_one_line(printer, out, frame, count ? &places[next] : NULL, false, fields);
}

void frame_put_line(struct frame_printer *printer, struct buffer *out, const struct frame *frame,
		    uint32_t fields)
{
	if (!frame->binary) {
		put_lines(printer, out, frame, fields);
		return;
	}
	struct printed_frame key = { .offset = frame->offset,
				     .binary_id = binary_id(frame->binary),
				     .fields = fields,
				     .is_return = frame->is_return };
	uint64_t hash = hash_mix(key.offset, key.binary_id);
	struct hash_probe probe = hash_probe_start(&printer->index, hash);
	for (uint32_t id; hash_probe_next(&probe, &id);) {
		const struct printed_frame *known = &printer->printed.items[id];
		if (known->offset == key.offset && known->binary_id == key.binary_id &&
		    known->fields == fields && known->is_return == key.is_return) {
			buffer_put(out, printer->texts.bytes + known->start, known->size);
			return;
		}
	}
	if (printer->texts.size > MAX_KEPT_TEXT)
		frame_printer_deinit(printer);
	key.start = (uint32_t)printer->texts.size;
	put_lines(printer, &printer->texts, frame, fields);
	key.size = (uint32_t)printer->texts.size - key.start;
	hash_index_add(&printer->index, hash, (uint32_t)printer->printed.count);
	vector_push(&printer->printed, key);
	buffer_put(out, printer->texts.bytes + key.start, key.size);
}

void frame_put_truncation(struct buffer *out, uint32_t fields)
{
	buffer_printf(out, "\t%*x%s%s\n", ADDRESS_WIDTH, 0,
		      fields & FIELD_SYM ? " " TRUNCATED_NAME : "",
		      fields & FIELD_DSO ? " (" UNKNOWN_NAME ")" : "");
}
