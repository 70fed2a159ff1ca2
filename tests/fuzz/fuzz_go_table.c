// Go's function table, as far as names, lines and a step out of each function.
#include "binary/go/go_file.h"
#include "unwind/go.h"

static void step_out(const struct architecture *arch, const struct go_table *table,
		     uint64_t elf_vaddr, const struct unwind_bytes *stack, bool interrupted)
{
	struct rule rule;
	if (!go_find_rule(arch, table, elf_vaddr, !interrupted, &rule) || rule.kind != RULE_GO)
		return;
	const struct go_stacks go = { 0x1100, 0x1200, 0x1400, 0x1300, elf_vaddr };
	struct thread_state state = { .segments = { { 0x1000, stack->bytes, stack->size } },
				      .go = elf_vaddr % 2 ? go : (struct go_stacks){ 0 } };
	registers_set(&state.registers, arch->sp, 0x1000 + stack->size % 0x400);
	registers_set(&state.registers, arch->fp, 0x1280);
	go_step(arch, &state, &rule, &interrupted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { MAX_FUNCTIONS = 64, MAX_PLACES = 8 };
	const struct unwind_bytes bytes = { data, size };
	struct go_table table;
	if (!go_table_init(&table, &bytes))
		return 0;
	table.function_data = cursor_make(data, size, false);
	SCOPED(symbol_table_deinit) struct symbol_table symbols = { 0 };
	go_add_symbols(&table, &(struct placement){ 0 }, &symbols);
	SCOPED(string_table_deinit) struct string_table strings = { 0 };
	struct go_function function;
	for (uint64_t i = 0; i < MIN(table.function_count, MAX_FUNCTIONS); i++) {
		if (!go_table_function(&table, i, &function))
			continue;
		go_has_sound_calls(&table, &function);
		uint64_t elf_vaddr = function.start + function.size / 2;
		struct source_place places[MAX_PLACES];
		size_t count =
			go_find_places(&table, elf_vaddr, true, &strings, places, MAX_PLACES);
		if (count && (!places->function || places[count - 1].inlined))
			abort();
		step_out(&x86_64_architecture, &table, elf_vaddr, &bytes, size % 2);
		step_out(&arm64_architecture, &table, elf_vaddr, &bytes, size % 2);
	}
	return 0;
}
