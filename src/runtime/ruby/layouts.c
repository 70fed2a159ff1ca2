// Made by tools/ruby_layouts.py. The same holds on x86-64 and arm64.
#include "runtime/ruby/layout.h"

// clang-format off
const struct ruby_version ruby_versions[] = {
	{ 3, 1, { .thread_context = 40, .frame_size = 64, .body_size = 4, .body_code = 8,
	  .body_path = 64, .body_label = 80, .body_first_line = 88, .first_line_shift = 1,
	  .body_entries = 120, .body_entry_count = 136, .body_index = 144, .entry_size = 12,
	  .string_pointer = 24, .string_embedded = 16, .string_on_heap_flag = 8192,
	  .array_pointer = 32, .array_embedded = 16, .array_embedded_flag = 8192,
	  .class_singleton_flag = 4096, .last_operator_id = 169, .last_builtin_serial = 238,
	  .string_length = 16, .embedded_length_mask = 507904, .embedded_length_shift = 14,
	  .class_extension = 24, .extension_variables = 8, .table_bound = 40, .table_entries = 48
	  } },
	{ 3, 3, { .thread_context = 48, .frame_size = 56, .body_size = 4, .body_code = 8,
	  .body_path = 64, .body_label = 80, .body_first_line = 88, .first_line_shift = 0,
	  .body_entries = 112, .body_entry_count = 128, .body_index = 136, .entry_size = 12,
	  .string_pointer = 24, .string_embedded = 24, .string_on_heap_flag = 8192,
	  .array_pointer = 32, .array_embedded = 16, .array_embedded_flag = 8192,
	  .class_singleton_flag = 4096, .last_operator_id = 169, .last_builtin_serial = 241,
	  .string_length = 16, .class_path = 152, .class_attached = 128 } },
	{ 0 },
};
