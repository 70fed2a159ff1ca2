#include "view/annotation/code_rows.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

enum {
	CONTEXT_LINES = 3, // Shown before a line with code.
	LONGEST_GAP = 30, // Of lines without code that are still shown.
	TAB_WIDTH = 4,
	WIDEST_BYTES = 10,
};

struct layout {
	struct code_rows *out;
	const struct listing *listing;
	struct source_files *files;
};

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && text_equal(a, b));
}

static bool same_function(const struct source_place *a, const struct source_place *b)
{
	return a->inlined == b->inlined && same_text(a->function, b->function);
}

static void add_gap(const struct layout *layout)
{
	vector_push(&layout->out->rows, (struct code_row){ ROW_GAP, NO_INSTRUCTION });
}

static struct code_row *add_row(const struct layout *layout, enum code_row_kind kind,
				uint32_t instruction, const struct source_place *place)
{
	vector_push(&layout->out->rows, (struct code_row){ kind, instruction, *place });
	return vector_last(&layout->out->rows);
}

static const char *find_text(const struct layout *layout, const struct source_place *place)
{
	const struct source_text *text =
		layout->files ?
			source_files_get(layout->files, layout->listing->binary, place->file) :
			NULL;
	if (text && text->newer_than_binary)
		layout->out->stale_file = place->file;
	return source_text_line(text, place->line);
}

static void introduce(const struct layout *layout, uint32_t index, struct source_place *last)
{
	const struct listed_instruction *instruction = &layout->listing->instructions.items[index];
	const struct source_place *place = instruction->places;
	if (!instruction->place_count || !place->file || !place->line)
		return;
	bool moved = !same_function(place, last);
	if (moved && place->function)
		add_row(layout, ROW_FUNCTION, index, place);
	if (moved || place->line != last->line || !same_text(place->file, last->file))
		add_row(layout, ROW_SOURCE, index, place)->text = find_text(layout, place);
	*last = *place;
}

void code_rows_interleave(struct code_rows *out, const struct listing *listing,
			  const struct annotation *annotation, struct source_files *files)
{
	if (listing->is_source_only) {
		code_rows_of_source(out, listing, annotation, files);
		return;
	}
	struct layout layout = { out, listing, files };
	struct source_place last = { 0 };
	for (uint32_t i = 0; i < listing->instructions.count; i++) {
		const struct listed_instruction *instruction = &listing->instructions.items[i];
		struct code_row row = { ROW_INSTRUCTION, i, .cost = &annotation->instructions[i] };
		if (instruction->place_count)
			row.place = instruction->places[0];
		if (files)
			introduce(&layout, i, &last);
		vector_push(&out->rows, row);
	}
}

// Adds the lines between `last`, which is 0 at the start, and the next line with code.
static void add_context(const struct layout *layout, uint32_t last, struct source_place next)
{
	uint32_t end = next.line, first = last + 1;
	if (!last || end - last > LONGEST_GAP)
		first = end > CONTEXT_LINES ? end - CONTEXT_LINES : 1;
	if (last && first != last + 1)
		add_gap(layout);
	for (next.line = first; next.line < end; next.line++) {
		const char *text = find_text(layout, &next);
		if (text)
			add_row(layout, ROW_SOURCE, NO_INSTRUCTION, &next)->text = text;
	}
}

// The lines that one function has in one file.
struct section {
	const struct line_cost *first, *end;
	uint64_t period;
};

static int heaviest_after_own(const void *a, const void *b)
{
	const struct section *left = a, *right = b;
	int order = COMPARE(left->first->place.inlined, right->first->place.inlined);
	order = order ?: COMPARE(right->period, left->period);
	return order ?: COMPARE(left->first, right->first);
}

static void add_section(const struct layout *layout, const struct section *section)
{
	if (layout->out->rows.count)
		add_gap(layout);
	add_row(layout, ROW_FUNCTION, NO_INSTRUCTION, &section->first->place);
	for (const struct line_cost *line = section->first; line < section->end; line++) {
		add_context(layout, line == section->first ? 0 : line[-1].place.line, line->place);
		struct code_row *row = add_row(layout, ROW_SOURCE, line->hottest, &line->place);
		row->text = find_text(layout, &line->place);
		row->cost = &line->cost;
	}
}

void code_rows_of_source(struct code_rows *out, const struct listing *listing,
			 const struct annotation *annotation, struct source_files *files)
{
	struct layout layout = { out, listing, files };
	SCOPED(vector_release) VECTOR(struct section) sections = { 0 };
	vector_for_each(line, &annotation->lines) {
		if (!sections.count || !same_function(&line->place, &line[-1].place) ||
		    !same_text(line->place.file, line[-1].place.file))
			vector_push(&sections, (struct section){ line });
		vector_last(&sections)->end = line + 1;
		vector_last(&sections)->period += line->cost.children.period;
	}
	vector_sort(&sections, heaviest_after_own);
	vector_for_each(section, &sections)
		if (section->period || !section->first->place.inlined)
			add_section(&layout, section);
}

void code_rows_deinit(struct code_rows *rows)
{
	vector_deinit(&rows->rows);
	rows->stale_file = NULL;
}

double code_percent(const struct code_style *style, const struct weight *part,
		    const struct weight *function, const struct weight *total)
{
	const struct weight *whole = style->global ? total : function;
	return style->by_hits ? percent_of(part->count, whole->count) :
				percent_of(part->period, whole->period);
}

void code_put_place(struct buffer *out, const struct source_place *place, bool full_path)
{
	text_put_printable(out, full_path ? place->file : text_basename(place->file));
	buffer_printf(out, ":%u", place->line);
}

void code_put_source(struct buffer *out, const char *text)
{
	SCOPED(buffer_deinit) struct buffer spaced = { 0 };
	for (; *text; text++) {
		if (*text == '\t')
			buffer_printf(&spaced, "%*s", (int)(TAB_WIDTH - spaced.size % TAB_WIDTH),
				      "");
		else
			buffer_put_u8(&spaced, (uint8_t)*text);
	}
	text_put_printable(out, buffer_text(&spaced));
}

void code_put_bytes(struct buffer *out, const struct listed_instruction *instruction)
{
	for (size_t i = 0; i < MAX(instruction->size, WIDEST_BYTES); i++) {
		if (i < instruction->size)
			buffer_printf(out, "%02x ", instruction->bytes[i]);
		else
			buffer_put_text(out, "   ");
	}
}

static void put_address(struct buffer *out, uint64_t address, const char *name, bool brief)
{
	if (!brief || !name)
		buffer_printf(out, "%" PRIx64 "%s", address, name ? " <" : "");
	if (name)
		text_put_printable(out, name);
	if (name && !brief)
		buffer_put_u8(out, '>');
}

void code_put_instruction(struct buffer *out, const struct listing *listing,
			  const struct listed_instruction *instruction, bool brief)
{
	if (*instruction->operands || instruction->target)
		buffer_printf(out, "%-6s %s", instruction->mnemonic, instruction->operands);
	else
		buffer_put_text(out, instruction->mnemonic);
	if (brief && instruction->flow == FLOW_JUMP && instruction->target_index != NO_INSTRUCTION)
		buffer_printf(out, "%" PRIx64,
			      instruction->target - listing->instructions.items[0].address);
	else if (instruction->target)
		put_address(out, instruction->target, instruction->target_name, brief);
	if (instruction->data_name || (instruction->data_address && !brief)) {
		buffer_put_text(out, "   # ");
		put_address(out, instruction->data_address, instruction->data_name, brief);
	}
}
