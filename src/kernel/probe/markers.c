#include "kernel/probe/markers.h"

#include <ctype.h>

#include "base/cursor.h"
#include "base/text.h"
#include "kernel/probe/syntax.h"

enum { NOTE_STAPSDT = 3 };

static void add_marker(const struct image *image, struct cursor note, uint64_t base_vaddr,
		       marker_vector *markers)
{
	uint64_t vaddr = cursor_u64(&note), linked_base = cursor_u64(&note);
	uint64_t semaphore = cursor_u64(&note);
	const char *provider = cursor_string(&note), *name = cursor_string(&note);
	const char *operands = cursor_string(&note);
	// Prelinking moves sections, and leaves the notes as they were.
	uint64_t shift = base_vaddr && linked_base ? base_vaddr - linked_base : 0;
	if (note.failed || !image_has_code_at(image, vaddr + shift))
		return;
	SCOPED(memory_release) char *group = string_printf("sdt_%s", provider);
	vector_push(markers, (struct marker){
				     .group = probe_name_from(group),
				     .name = probe_name_from(name),
				     .vaddr = vaddr + shift,
				     .semaphore_vaddr = semaphore ? semaphore + shift : 0,
				     .operands = operands,
			     });
}

void markers_read(const struct image *image, marker_vector *markers)
{
	const struct elf_file *file = image->file;
	Elf_Data *data = elf_file_data(file, elf_file_section(file, ".note.stapsdt"));
	if (!data || !data->d_buf || file->header.e_ident[EI_CLASS] != ELFCLASS64)
		return;
	const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
	GElf_Nhdr note;
	for (size_t next = 0, name, body; (next = gelf_getnote(data, next, &note, &name, &body));)
		if (note.n_type == NOTE_STAPSDT)
			add_marker(image,
				   cursor_make((char *)data->d_buf + body, note.n_descsz, false),
				   base ? base->header.sh_addr : 0, markers);
}

void markers_deinit(marker_vector *markers)
{
	vector_for_each(marker, markers) {
		free(marker->group);
		free(marker->name);
	}
	vector_deinit(markers);
}

// Any part of a register that starts at its lowest bit: "%eax", "%sil", "%r8d".
static bool put_x86_register(struct buffer *out, const char *name, size_t length)
{
	static const char *const wholes[] = { "ax", "bx", "cx", "dx", "si", "di", "bp", "sp" };
	if (length < 3 || *name != '%')
		return false;
	if (name[1] == 'r' && isdigit((unsigned char)name[2])) {
		buffer_printf(out, "%%r%lu", strtoul(name + 2, NULL, 10));
		return true;
	}
	const char *core = name + 1 + (name[1] == 'r' || name[1] == 'e');
	for (size_t i = 0; i < ARRAY_SIZE(wholes); i++) {
		if (core[0] == wholes[i][0] &&
		    (core[1] == wholes[i][1] || (i < 4 && length == 3 && core[1] == 'l'))) {
			buffer_printf(out, "%%%s", wholes[i]);
			return true;
		}
	}
	return false;
}

static bool put_constant(struct buffer *out, const char *text)
{
	char *end;
	buffer_printf(out, "\\%lld", strtoll(text, &end, 0));
	return end > text && !*end;
}

// "%esi", "$5", "-16(%rbp)"
static bool put_x86_operand(struct buffer *out, const char *operand)
{
	if (*operand == '$')
		return put_constant(out, operand + 1);
	if (*operand == '%')
		return !strchr(operand, ':') && put_x86_register(out, operand, strlen(operand));
	char *rest;
	buffer_printf(out, "%+lld(", strtoll(operand, &rest, 0));
	bool is_simple = *rest == '(' && !strchr(rest, ',') &&
			 put_x86_register(out, rest + 1, strcspn(rest + 1, ")"));
	buffer_put_u8(out, ')');
	return is_simple;
}

// "x1", "5", "[sp,12]"
static bool put_arm64_operand(struct buffer *out, const char *operand)
{
	bool is_memory = *operand == '[';
	const char *name = operand + is_memory, *comma = strchr(operand, ',');
	char *end = NULL;
	if (is_memory)
		buffer_printf(out, "%+lld(",
			      comma ? strtoll(comma + 1 + (comma[1] == '#'), &end, 0) : 0);
	if (text_starts_with(name, "sp"))
		buffer_put_text(out, "%sp");
	else if ((*name == 'x' || *name == 'w') && isdigit((unsigned char)name[1]))
		buffer_printf(out, "%%x%lu", strtoul(name + 1, NULL, 10));
	else
		return !is_memory && put_constant(out, operand);
	buffer_put_text(out, is_memory ? ")" : "");
	return !end || *end == ']';
}

int marker_put_arguments(struct buffer *out, enum arch arch, const char *operands)
{
	// Spaces separate operands, but arm64 has one after a comma too.
	SCOPED(buffer_deinit) struct buffer joined = { 0 };
	for (const char *next = operands; *next; next++)
		if (*next != ' ' || next == operands || next[-1] != ',')
			buffer_put_u8(&joined, *next);
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(buffer_text(&joined), ' ', &words);
	int skipped = 0;
	for (size_t i = 0; i < words.count; i++) {
		char *operand = strchr(words.items[i], '@');
		long size = operand ? strtol(words.items[i], NULL, 10) : 8; // Negative if signed.
		operand = operand ? operand + 1 : words.items[i];
		size_t start = out->size;
		buffer_printf(out, " arg%zu=", i + 1);
		if (size >= -8 && size <= 8 && __builtin_popcountl(labs(size)) == 1 &&
		    (arch == ARCH_ARM64 ? put_arm64_operand(out, operand) :
					  put_x86_operand(out, operand))) {
			buffer_printf(out, ":%c%ld", size < 0 ? 's' : 'u', 8 * labs(size));
		} else {
			out->size = start;
			skipped++;
		}
	}
	return skipped;
}
