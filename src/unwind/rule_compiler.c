#include "unwind/rule_compiler.h"

#include "unwind/go.h"
#include "unwind/infer.h"

// Start-up code without rules is a few instructions in assembly, in every C library and loader.
enum { MAX_ENTRY_SIZE = 96 };

static bool is_in_bare_entry(const struct unwind_table *table, uint64_t elf_vaddr)
{
	uint64_t entry = unwind_table_image(table)->entry;
	struct cfi_function function;
	return entry && elf_vaddr - entry < MAX_ENTRY_SIZE &&
	       !unwind_table_find(table, entry, &function);
}

static bool as_offset(const struct cfi_location *location, int32_t *offset)
{
	*offset = location->kind == CFI_AT_OFFSET ? location->value : 0;
	return *offset || location->kind == CFI_SAME;
}

static struct rule compile_row(const struct architecture *arch, const struct cfi_row *row)
{
	const struct cfi_location *return_address = &row->registers[row->return_column];
	const struct cfi_location *sp = &row->registers[arch->sp];
	if (return_address->kind == CFI_UNDEFINED)
		return (struct rule){ .kind = RULE_ROOT };
	struct rule rule = { .cfa_offset = row->cfa.value, .from_fp = row->cfa.base == arch->fp };
	bool plain = row->cfa.kind == CFI_REGISTER && (rule.from_fp || row->cfa.base == arch->sp) &&
		     (sp->kind == CFI_SAME || (sp->kind == CFI_IS_OFFSET && !sp->value)) &&
		     !row->is_signal_frame && row->return_column == arch->link &&
		     as_offset(&row->registers[arch->fp], &rule.fp_offset) &&
		     as_offset(return_address, &rule.return_offset);
	rule.kind = plain ? RULE_OFFSETS : RULE_GENERAL;
	return rule;
}

static struct rule find_rule(const struct architecture *arch, const struct unwind_table *table,
			     const struct unwind_bytes *code, uint64_t elf_vaddr, bool is_return)
{
	struct cfi_function function;
	struct cfi_row row;
	if (!unwind_table_find(table, elf_vaddr - is_return, &function))
		return is_in_bare_entry(table, elf_vaddr) ?
			       (struct rule){ .kind = RULE_ROOT } :
			       infer_rule(arch, code, elf_vaddr, is_return);
	if (!cfi_find_row(&function, elf_vaddr - is_return, &row))
		return (struct rule){ .kind = RULE_DAMAGED };
	return compile_row(arch, &row);
}

// For a return address that no call precedes.
static struct rule find_planted_rule(const struct architecture *arch,
				     const struct unwind_table *table,
				     const struct unwind_bytes *code, uint64_t elf_vaddr)
{
	struct cfi_function function;
	bool has_rules = unwind_table_find(table, elf_vaddr, &function);
	if (has_rules && function.is_signal_frame)
		return (struct rule){ .kind = RULE_GENERAL, .arrival = ARRIVAL_PLANTED };
	// A coroutine's entry returns to a label that ends it. The label's rules, if it has any,
	// describe an ordinary call, and would lead on into whatever lies above the stack.
	if ((has_rules && function.start == elf_vaddr) || arch->follows_jump(code, elf_vaddr))
		return (struct rule){ .kind = RULE_ROOT, .arrival = ARRIVAL_PLANTED };
	return (struct rule){ .kind = RULE_DAMAGED, .arrival = ARRIVAL_UNLIKELY };
}

// A thread that is in the kernel to return from a signal stands just past the code that does so.
static bool is_in_signal_return(const struct architecture *arch, const struct unwind_bytes *code,
				uint64_t elf_vaddr)
{
	enum { SHORTEST = 7, LONGEST = 9 };
	for (uint64_t size = SHORTEST; size <= LONGEST; size++)
		if (arch->is_signal_return(code, elf_vaddr - size))
			return true;
	return false;
}

struct rule rule_for_file(const struct architecture *arch, const struct unwind_table *table,
			  uint64_t file_offset, bool is_return)
{
	const struct code_segment *segment = unwind_table_segment(table, file_offset - is_return);
	if (!segment)
		return (struct rule){ .kind = RULE_DAMAGED, .arrival = ARRIVAL_UNLIKELY };
	const struct unwind_bytes *code = &segment->code;
	uint64_t elf_vaddr = segment_elf_vaddr(segment, file_offset);
	const struct unwind_image *image = unwind_table_image(table);
	// The entry's own rules may take effect an instruction late.
	if (image->entry && elf_vaddr - is_return == image->entry)
		return (struct rule){ .kind = RULE_ROOT };
	if (arch->is_signal_return(code, elf_vaddr))
		return (struct rule){ .kind = RULE_SIGNAL, .arrival = ARRIVAL_PLANTED };
	if (!is_return && is_in_signal_return(arch, code, elf_vaddr))
		return (struct rule){ .kind = RULE_SIGNAL };
	struct rule go;
	bool is_go = go_find_rule(arch, &image->go, elf_vaddr, is_return, &go);
	if (is_return && !arch->follows_call(code, elf_vaddr) && !(is_go && go.kind == RULE_ROOT))
		return find_planted_rule(arch, table, code, elf_vaddr);
	return is_go ? go : find_rule(arch, table, code, elf_vaddr, is_return);
}

struct rule rule_for_generated(const struct architecture *arch, const struct unwind_bytes *code,
			       uint64_t address, bool is_return)
{
	if (!is_return || arch->follows_call(code, address))
		return infer_rule(arch, code, address, is_return);
	// Interpreters such as the JVM's push the address of a label, and jump.
	bool is_label = arch->follows_jump(code, address);
	return (struct rule){ .kind = RULE_FRAME_POINTER,
			      .arrival = is_label ? ARRIVAL_CALL : ARRIVAL_UNLIKELY };
}

bool rule_find_row(const struct unwind_table *table, uint64_t file_offset, bool is_return,
		   struct cfi_row *out)
{
	const struct code_segment *segment = unwind_table_segment(table, file_offset - is_return);
	if (!segment)
		return false;
	uint64_t elf_vaddr = segment_elf_vaddr(segment, file_offset);
	struct cfi_function function;
	return unwind_table_find(table, elf_vaddr - is_return, &function) &&
	       cfi_find_row(&function, elf_vaddr - is_return, out);
}
