#include "runtime/hotspot/vm_structs.h"

enum { MAX_TABLE_ENTRIES = 4096 };

// A member of the layout, and the entry that gives it. A field that has moved has several rows.
struct wanted {
	const char *type, *field; // Without a field, it is the type's size.
	size_t member;
	bool optional;
};

#define MEMBER(name) offsetof(struct vm_layout, name)

static const struct wanted wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", MEMBER(major_version_address) },
	{ "CodeCache", "_heaps", MEMBER(heaps_address) },
	{ "StubRoutines", "_call_stub_return_address", MEMBER(call_stub_return_address) },
	{ "GenericGrowableArray", "_len", MEMBER(array_length) },
	{ "GrowableArrayBase", "_len", MEMBER(array_length) },
	{ "GrowableArray<int>", "_data", MEMBER(array_data) },
	{ "CodeHeap", "_memory", MEMBER(heap_memory) },
	{ "CodeHeap", "_segmap", MEMBER(heap_segment_map) },
	{ "CodeHeap", "_log2_segment_size", MEMBER(heap_log2_segment_size) },
	{ "VirtualSpace", "_low", MEMBER(space_low) },
	{ "VirtualSpace", "_high_boundary", MEMBER(space_high_boundary) },
	{ "HeapBlock::Header", "_used", MEMBER(block_used) },
	{ "HeapBlock", NULL, MEMBER(sizeof_block) },
	{ "CodeBlob", "_name", MEMBER(blob_name) },
	{ "CodeBlob", "_size", MEMBER(blob_size) },
	{ "CodeBlob", "_frame_complete_offset", MEMBER(blob_frame_complete) },
	{ "CodeBlob", "_frame_size", MEMBER(blob_frame_size) },
	{ "CodeBlob", "_code_begin", MEMBER(blob_code_begin), true },
	{ "CodeBlob", "_code_offset", MEMBER(blob_code_offset), true },
	{ "CodeBlob", "_data_offset", MEMBER(blob_data_offset) },
	{ "CodeBlob", "_mutable_data", MEMBER(blob_mutable_data), true },
	{ "CodeBlob", "_relocation_size", MEMBER(blob_relocation_size), true },
	{ "CompiledMethod", "_method", MEMBER(nmethod_method) },
	{ "nmethod", "_method", MEMBER(nmethod_method) },
	{ "nmethod", "_compile_id", MEMBER(nmethod_compile_id) },
	{ "nmethod", "_orig_pc_offset", MEMBER(nmethod_orig_pc_offset) },
	{ "nmethod", "_stub_offset", MEMBER(nmethod_stub_offset) },
	{ "nmethod", "_scopes_pcs_offset", MEMBER(nmethod_scopes_pcs_offset) },
	{ "nmethod", "_metadata_offset", MEMBER(nmethod_metadata_offset), true },
	{ "CompiledMethod", "_scopes_data_begin", MEMBER(nmethod_scopes_data_begin), true },
	{ "nmethod", "_dependencies_offset", MEMBER(nmethod_dependencies_offset), true },
	{ "CompiledMethod", "_deopt_handler_begin", MEMBER(nmethod_deopt_handler_begin), true },
	{ "CompiledMethod", "_deopt_mh_handler_begin", MEMBER(nmethod_deopt_mh_handler_begin),
	  true },
	{ "nmethod", "_immutable_data", MEMBER(nmethod_immutable_data), true },
	{ "nmethod", "_scopes_data_offset", MEMBER(nmethod_scopes_data_offset), true },
	{ "nmethod", "_deopt_handler_offset", MEMBER(nmethod_deopt_handler_offset), true },
	{ "nmethod", "_deopt_mh_handler_offset", MEMBER(nmethod_deopt_mh_handler_offset), true },
	{ "PcDesc", "_pc_offset", MEMBER(pc_desc_pc_offset) },
	{ "PcDesc", "_scope_decode_offset", MEMBER(pc_desc_scope_offset) },
	{ "PcDesc", NULL, MEMBER(sizeof_pc_desc) },
	{ "Method", "_constMethod", MEMBER(method_const_method) },
	{ "ConstMethod", "_constants", MEMBER(const_method_constants) },
	{ "ConstMethod", "_flags", MEMBER(const_method_flags) },
	{ "ConstMethod", "_flags._flags", MEMBER(const_method_flags) },
	{ "ConstMethod", "_code_size", MEMBER(const_method_code_size) },
	{ "ConstMethod", "_name_index", MEMBER(const_method_name_index) },
	{ "ConstMethod", "_constMethod_size", MEMBER(const_method_words) },
	{ "ConstMethod", NULL, MEMBER(sizeof_const_method) },
	{ "ConstantPool", "_pool_holder", MEMBER(pool_holder) },
	{ "ConstantPool", NULL, MEMBER(sizeof_pool) },
	{ "Klass", "_name", MEMBER(klass_name) },
	{ "InstanceKlass", "_source_file_name_index", MEMBER(klass_source_file_index), true },
	{ "ConstantPool", "_source_file_name_index", MEMBER(pool_source_file_index), true },
	{ "Symbol", "_length", MEMBER(symbol_length) },
	{ "Symbol", "_body", MEMBER(symbol_body) },
	{ "Threads", "_thread_list", MEMBER(first_thread_address), true },
	{ "JavaThread", "_next", MEMBER(thread_next), true },
	{ "ThreadsSMRSupport", "_java_thread_list", MEMBER(thread_list_address), true },
	{ "ThreadsList", "_length", MEMBER(thread_list_length), true },
	{ "ThreadsList", "_threads", MEMBER(thread_list_threads), true },
	{ "JavaThread", "_threadObj", MEMBER(thread_object), true },
	{ "JavaThread", "_stack_base", MEMBER(thread_stack_base), true },
	{ "JavaThread", "_stack_size", MEMBER(thread_stack_size), true },
	{ "Universe", "_narrow_oop._base", MEMBER(oop_base_address), true },
	{ "Universe", "_narrow_oop._shift", MEMBER(oop_shift_address), true },
	{ "CompressedOops", "_narrow_oop._base", MEMBER(oop_base_address), true },
	{ "CompressedOops", "_narrow_oop._shift", MEMBER(oop_shift_address), true },
	{ "CompressedOops", "_base", MEMBER(oop_base_address), true },
	{ "CompressedOops", "_shift", MEMBER(oop_shift_address), true },
};

static uint64_t *member_of(struct vm_layout *layout, const struct wanted *row)
{
	return (uint64_t *)((char *)layout + row->member);
}

static uint64_t exported(struct runtime_process *process, const char *name)
{
	SCOPED(memory_release) char *symbol = string_printf("gHotSpotVM%s", name);
	return target_u64(&process->memory, runtime_symbol(process, symbol));
}

bool vm_tables_find(struct runtime_process *process, struct vm_tables *out)
{
	out->fields = (struct vm_table){
		.start = exported(process, "Structs"),
		.stride = exported(process, "StructEntryArrayStride"),
		.type_name = exported(process, "StructEntryTypeNameOffset"),
		.field_name = exported(process, "StructEntryFieldNameOffset"),
		.is_static = exported(process, "StructEntryIsStaticOffset"),
		.offset = exported(process, "StructEntryOffsetOffset"),
		.address = exported(process, "StructEntryAddressOffset"),
	};
	out->types = (struct vm_table){
		.start = exported(process, "Types"),
		.stride = exported(process, "TypeEntryArrayStride"),
		.type_name = exported(process, "TypeEntryTypeNameOffset"),
		.size = exported(process, "TypeEntrySizeOffset"),
	};
	return out->fields.start && out->fields.stride && out->types.start && out->types.stride;
}

// Replaces the contents of `text`. NULL for a null pointer, which ends a table.
static const char *read_name(struct target_memory *memory, uint64_t pointer, struct buffer *text)
{
	uint64_t address = target_u64(memory, pointer);
	text->size = 0;
	return address && target_c_string(memory, address, text) ? buffer_text(text) : NULL;
}

static void store(struct vm_layout *layout, const char *type, const char *field, uint64_t value)
{
	for (const struct wanted *row = wanted; row < wanted + ARRAY_SIZE(wanted); row++)
		if (strcmp(row->type, type) == 0 &&
		    strcmp(row->field ? row->field : "", field) == 0)
			*member_of(layout, row) = value;
}

static void read_table(struct target_memory *memory, const struct vm_table *table, bool of_fields,
		       struct vm_layout *layout)
{
	SCOPED(buffer_deinit) struct buffer type_text = { 0 }, field_text = { 0 };
	for (uint64_t i = 0, entry = table->start; i < MAX_TABLE_ENTRIES;
	     i++, entry += table->stride) {
		const char *type = read_name(memory, entry + table->type_name, &type_text);
		const char *field =
			of_fields ? read_name(memory, entry + table->field_name, &field_text) : "";
		if (!type || !field)
			return;
		uint64_t value = !of_fields				      ? table->size :
				 target_u32(memory, entry + table->is_static) ? table->address :
										table->offset;
		store(layout, type, field, target_u64(memory, entry + value));
	}
}

static bool all_present(const uint64_t *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (members[i] == VM_ABSENT)
			return false;
	return true;
}

// JDK 23 moved a compiled method's debug information out of its blob, and 25 its metadata too.
static bool has_one_nmethod_layout(const struct vm_layout *layout)
{
	const uint64_t in_blob[] = { layout->blob_code_begin, layout->nmethod_metadata_offset,
				     layout->nmethod_scopes_data_begin,
				     layout->nmethod_dependencies_offset,
				     layout->nmethod_deopt_handler_begin };
	const uint64_t apart[] = { layout->blob_code_offset, layout->nmethod_scopes_data_offset,
				   layout->nmethod_deopt_handler_offset,
				   MIN(layout->blob_mutable_data,
				       layout->nmethod_metadata_offset) };
	return layout->nmethod_immutable_data == VM_ABSENT ?
		       all_present(in_blob, ARRAY_SIZE(in_blob)) :
		       all_present(apart, ARRAY_SIZE(apart));
}

bool vm_layout_read(struct target_memory *memory, const struct vm_tables *tables,
		    struct vm_layout *out)
{
	memset(out, 0xff, sizeof *out);
	read_table(memory, &tables->fields, true, out);
	read_table(memory, &tables->types, false, out);
	for (const struct wanted *row = wanted; row < wanted + ARRAY_SIZE(wanted); row++)
		if (!row->optional && *member_of(out, row) == VM_ABSENT)
			return false;
	return has_one_nmethod_layout(out) && out->sizeof_pc_desc;
}
