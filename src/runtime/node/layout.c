#include "runtime/node/layout.h"

#include "base/text.h"
#include "binary/elf/elf_symbols.h"

// The values that the layout's own fields are worked out from.
struct v8_constants {
	struct v8_layout layout;
	uint32_t tagged_size, shared_flags, script_line_ends, bytecode_wrapper;
};

enum { REQUIRED = -1, MAX_CONSTANT = 4096 };

#define AT(field) offsetof(struct v8_constants, field)
#define OWN(field) AT(layout.field)

// A symbol's name ends in its field's C++ type, which changes often, so the start must do. Where
// some versions export nothing, the row has the value that those use.
static const struct constant {
	const char *prefix;
	size_t offset;
	int fallback;
} constants[] = {
	{ "TaggedSizeLog2", AT(tagged_size), REQUIRED },
	{ "FirstNonstringType", OWN(first_other_type), REQUIRED },
	{ "type_Oddball__", OWN(oddball_type), REQUIRED },
	{ "type_Script__", OWN(script_type), REQUIRED },
	{ "type_ScopeInfo__", OWN(scope_type), REQUIRED },
	{ "type_Code__", OWN(code_type), REQUIRED },
	{ "type_InstructionStream__", OWN(stream_type), REQUIRED },
	{ "type_SharedFunctionInfo__", OWN(walker.shared_type), REQUIRED },
	{ "type_BytecodeArray__", OWN(bytecode_type), REQUIRED },
	{ "frametype_IrregexpFrame", OWN(regexp_frame), REQUIRED },
	{ "CodeKindBaseline", OWN(baseline_kind), REQUIRED },
	{ "class_Map__instance_type__", OWN(walker.map_type), REQUIRED },
	{ "class_FixedArrayBase__length__", OWN(array_length), REQUIRED },
	{ "class_FixedArray__data__", OWN(array_data), REQUIRED },
	{ "class_String__length__", OWN(string_length), REQUIRED },
	{ "class_SeqOneByteString__chars__", OWN(string_data), REQUIRED },
	{ "class_ExternalString__resource__", OWN(external_resource), REQUIRED },
	{ "class_ConsString__first__", OWN(cons_first), REQUIRED },
	{ "class_ConsString__second__", OWN(cons_second), REQUIRED },
	{ "class_SlicedString__parent__", OWN(sliced_parent), REQUIRED },
	{ "class_SlicedString__offset__", OWN(sliced_offset), REQUIRED },
	{ "class_ThinString__actual__", OWN(thin_actual), REQUIRED },
	{ "class_Script__source__", OWN(script_source), REQUIRED },
	{ "class_Script__name__", OWN(script_name), REQUIRED },
	{ "class_Script__line_ends__", AT(script_line_ends), REQUIRED },
	{ "class_JSFunction__shared__", OWN(walker.function_shared), REQUIRED },
	{ "class_SharedFunctionInfo__function_data__", OWN(shared_data), 8 },
	{ "class_SharedFunctionInfo__name_or_scope_info__", OWN(shared_scope), REQUIRED },
	{ "class_SharedFunctionInfo__script_", OWN(walker.shared_script), REQUIRED },
	{ "class_SharedFunctionInfo__flags__", AT(shared_flags), REQUIRED },
	{ "scopeinfo_idx_ncontextlocals", OWN(scope_local_count), REQUIRED },
	{ "scopeinfo_idx_first_vars", OWN(scope_locals), REQUIRED },
	{ "class_BytecodeArray__data__", OWN(bytecode_data), REQUIRED },
	{ "class_BytecodeArray__wrapper__", AT(bytecode_wrapper), 0 },
	{ "class_InstructionStream__instruction_start__", OWN(stream_instructions), REQUIRED },
	{ "class_Code__deoptimization_data__", OWN(code_deopt), 8 },
	{ "class_Code__source_position_table__", OWN(code_positions), 16 },
	{ "class_Code__instruction_start__", OWN(code_start), 40 },
	{ "class_Code__flags__", OWN(code_flags), 48 },
	{ "class_Code__instruction_size__", OWN(code_size), 56 },
	{ "DeoptimizationDataLiteralArrayIndex", OWN(deopt_literals), REQUIRED },
	{ "DeoptimizationDataSharedFunctionInfo", OWN(deopt_shared), 0 },
	{ "DeoptimizationDataWrappedSharedFunctionInfo", OWN(deopt_shared), 0 },
	{ "DeoptimizationDataInliningPositionsIndex", OWN(deopt_inlinings), REQUIRED },
};

// The addresses that the symbol tables give: one for each of `constants`, and then these.
enum { MAJOR = ARRAY_SIZE(constants), MINOR, SIZES, SIZES_END, SEARCHED, SYMBOL_COUNT };

static void match_symbol(const char *name, const GElf_Sym *symbol, uint64_t *found)
{
	if (text_starts_with(name, "v8dbg_")) {
		for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
			if (text_starts_with(name + strlen("v8dbg_"), constants[i].prefix))
				found[i] = symbol->st_value;
	} else if (text_equal(name, "_ZN2v88internal7Version6major_E")) {
		found[MAJOR] = symbol->st_value;
	} else if (text_equal(name, "_ZN2v88internal7Version6minor_E")) {
		found[MINOR] = symbol->st_value;
	} else if (text_equal(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE")) {
		found[SIZES] = symbol->st_value;
		found[SIZES_END] = symbol->st_value + symbol->st_size;
	}
}

static void search_section(const struct elf_file *file, uint32_t type, uint64_t *found)
{
	SCOPED(arena_deinit) struct arena names = { 0 };
	struct symbol_section section = symbol_section_open(file, type);
	symbol_section_copy_names(&section, &names);
	GElf_Sym symbol;
	for (int i = 0; section.data && gelf_getsym(section.data, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF)
			match_symbol(symbol_section_name(&section, &symbol), &symbol, found);
}

// A file is searched once, however many processes run it.
static void find_symbols(struct runtime_process *process, const struct elf_file *file,
			 uint64_t *found)
{
	uint64_t key = hash_mix(hash_bytes("v8dbg_", strlen("v8dbg_")), binary_id(process->binary));
	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		found[i] = id_map_put(process->symbols, hash_mix(key, i))->number;
	if (found[SEARCHED])
		return;
	search_section(file, SHT_DYNSYM, found);
	if (!found[SIZES] || !found[MAJOR])
		search_section(file, SHT_SYMTAB, found);
	found[SEARCHED] = true;
	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		id_map_put(process->symbols, hash_mix(key, i))->number = found[i];
}

static bool read_constant(struct runtime_process *process, uint64_t elf_vaddr, uint32_t *out)
{
	return elf_vaddr &&
	       runtime_read_file(process, elf_vaddr + process->bias, out, sizeof *out) &&
	       *out <= MAX_CONSTANT;
}

static bool read_constants(struct runtime_process *process, const uint64_t *found,
			   struct v8_constants *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		uint32_t *field = (uint32_t *)((char *)out + constants[i].offset);
		if (found[i] ? !read_constant(process, found[i], field) :
			       constants[i].fallback == REQUIRED)
			return false;
		if (!found[i] && !*field)
			*field = constants[i].fallback;
	}
	return out->layout.deopt_shared && out->tagged_size == 3; // Pointers are not compressed.
}

// V8 exports none of these fields, but most follow one that it does export.
static void derive_fields(struct v8_constants *known)
{
	struct v8_layout *layout = &known->layout;
	layout->walker.shared_literal_id = known->shared_flags + 4;
	layout->walker.script_id = known->script_line_ends + 8;
	layout->script_line_offset = layout->script_name + 8;
	layout->stream_code = 8;
	layout->vector_shared = 24;
	layout->bytecode_positions = known->bytecode_wrapper ? known->bytecode_wrapper + 8 : 32;
}

enum attach_result v8_layout_read(struct runtime_process *process, struct v8_layout *out)
{
	enum { OLDEST = 1103, NEWEST = 1306 }; // The V8s of Node 20 and of Node 24.
	const struct elf_file *file = binary_image(process->binary);
	uint64_t found[SYMBOL_COUNT] = { 0 };
	if (file)
		find_symbols(process, file, found);
	if (!file || (!found[0] && !found[MAJOR])) // A launcher, with V8 in libnode.
		return ATTACH_NOT_MINE;
	struct v8_constants known = { 0 };
	struct v8_layout *layout = &known.layout;
	if (!read_constant(process, found[MAJOR], &layout->major) ||
	    !read_constant(process, found[MINOR], &layout->minor))
		return ATTACH_UNKNOWN_VERSION;
	snprintf(process->version, sizeof process->version, "with V8 %u.%u", layout->major,
		 layout->minor);
	uint32_t version = layout->major * 100 + layout->minor;
	if (version < OLDEST || version > NEWEST || !read_constants(process, found, &known))
		return ATTACH_UNKNOWN_VERSION;
	derive_fields(&known);
	layout->maglev_kind = version == NEWEST ? layout->baseline_kind + 1 : 0;
	uint64_t size = found[SIZES_END] - found[SIZES];
	if (size % OPERAND_SCALES == 0 && size <= sizeof layout->bytecode_sizes &&
	    runtime_read_file(process, found[SIZES] + process->bias, layout->bytecode_sizes, size))
		layout->bytecode_count = size / OPERAND_SCALES;
	*out = *layout;
	return ATTACH_DONE;
}
