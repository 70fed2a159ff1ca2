// Machine code, through the decoders that stand beside capstone.
#include "binary/code/recent.h"

#include "base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct instruction instruction;
	struct x86_fields fields;
	if (x86_fields_parse(data, size, &fields)) {
		if (!fields.size || fields.size > MIN(size, X86_MAX_SIZE))
			abort();
		recent_x86_decode(&fields, size % 2, &instruction);
	}
	struct cursor in = cursor_make(data, size, false);
	recent_arm64_decode(cursor_u32(&in), &instruction);
	return 0;
}
