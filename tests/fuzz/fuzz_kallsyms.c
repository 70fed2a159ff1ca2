#include "binary/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer text = { 0 };
	buffer_put(&text, data, size);
	struct kallsyms_settings settings = { "_text", size % 3 ? 0 : 0xffffffff81000000,
					      size % 2 };
	SCOPED(kallsyms_deinit) struct kallsyms kallsyms = { 0 };
	kallsyms_init(&kallsyms, &text, &settings);
	vector_for_each(entry, &kallsyms.core.entries) {
		if (kallsyms_find(&kallsyms, NULL, entry->symbol.start) != &entry->symbol)
			abort();
		kallsyms_find(&kallsyms, NULL, entry->symbol.start - 1);
	}
	return 0;
}
