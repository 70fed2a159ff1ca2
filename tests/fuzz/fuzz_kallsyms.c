#include "binary/kernel/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put(&text, data, size);
	SCOPED(kallsyms_deinit) struct kallsyms kallsyms = { 0 };
	kallsyms_init(&kallsyms, &text, size % 2);
	kallsyms_anchor(&kallsyms, "_text", size % 3 ? 0 : 0xffffffff81000000);
	for (size_t i = 0; i < kallsyms.entries.count; i += 2) {
		uint64_t address = word_at(&kallsyms.entries, i) + kallsyms.slide;
		if (!kallsyms_find(&kallsyms, NULL, address) && !kallsyms.slide)
			abort();
		kallsyms_find(&kallsyms, "[ext4]", address - 1);
	}
	return 0;
}
