#include "binary/jit/jit_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(jit_names_deinit) struct jit_names names = { 0 };
	uint64_t position = 0;
	error_destroy(jit_names_read_dump(&names, data, size / 2, &position));
	error_destroy(jit_names_read_dump(&names, data, size, &position));
	id_map_for_each(entry, &names.by_code_index) {
		const struct jit_function *function = entry->pointer;
		uint64_t address = jit_names_address(&names, function->symbol->start);
		uint64_t offset = jit_names_offset(&names, address, entry->key);
		if (!jit_names_symbol(&names, offset) ||
		    function->code_position + function->symbol->size > size)
			abort();
		jit_names_line(&names, offset);
	}
	return 0;
}
