// The layout of a HotSpot VM, from the tables that it exports for debuggers (gHotSpotVMStructs).
#pragma once

#include "runtime/runtime.h"

#define VM_ABSENT UINT64_MAX

// Offsets of fields, sizes of types and addresses of static fields. A member that only some
// versions have is VM_ABSENT in the others.
struct vm_layout {
	uint64_t major_version_address, heaps_address, call_stub_return_address;
	uint64_t array_length, array_data; // GrowableArray

	uint64_t heap_memory, heap_segment_map, heap_log2_segment_size; // CodeHeap
	uint64_t space_low, space_high_boundary; // VirtualSpace
	uint64_t block_used, sizeof_block; // HeapBlock

	uint64_t blob_name, blob_size, blob_frame_complete, blob_frame_size; // CodeBlob
	uint64_t blob_code_begin; // Up to 22.
	uint64_t blob_code_offset, blob_data_offset; // From 23.
	uint64_t blob_mutable_data, blob_relocation_size; // From 25.

	uint64_t nmethod_method, nmethod_compile_id, nmethod_orig_pc_offset, nmethod_stub_offset;
	uint64_t nmethod_scopes_pcs_offset, nmethod_metadata_offset;
	// Up to 22.
	uint64_t nmethod_scopes_data_begin, nmethod_dependencies_offset;
	uint64_t nmethod_deopt_handler_begin, nmethod_deopt_mh_handler_begin;
	// From 23.
	uint64_t nmethod_immutable_data, nmethod_scopes_data_offset;
	uint64_t nmethod_deopt_handler_offset, nmethod_deopt_mh_handler_offset;
	uint64_t pc_desc_pc_offset, pc_desc_scope_offset, sizeof_pc_desc;

	uint64_t method_const_method;
	uint64_t const_method_constants, const_method_flags, const_method_code_size;
	uint64_t const_method_name_index, const_method_words, sizeof_const_method;
	uint64_t pool_holder, sizeof_pool; // ConstantPool
	uint64_t klass_name;
	uint64_t klass_source_file_index, pool_source_file_index; // One or the other.
	uint64_t symbol_length, symbol_body;

	// For the names of threads. The list is linked in JDK 11, and an array later.
	uint64_t first_thread_address, thread_next;
	uint64_t thread_list_address, thread_list_length, thread_list_threads;
	uint64_t thread_object, thread_stack_base, thread_stack_size;
	uint64_t oop_base_address, oop_shift_address;
};

// Where one of the exported tables lies, and where its entries have their members.
struct vm_table {
	uint64_t start, stride;
	uint64_t type_name, field_name, is_static, offset, address; // Of the table of fields.
	uint64_t size; // Of the table of types, which also has `type_name`.
};

struct vm_tables {
	struct vm_table fields, types;
};

// False until the dynamic linker has relocated libjvm.so.
bool vm_tables_find(struct runtime_process *process, struct vm_tables *out);
// Fills in what the tables have. False if that is not enough to follow frames.
bool vm_layout_read(struct target_memory *memory, const struct vm_tables *tables,
		    struct vm_layout *out);
