// A perf map, and the demangling of its names.
#include "binary/demangle.h"
#include "binary/jit/jit_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	SCOPED(jit_names_deinit) struct jit_names names = { 0 };
	buffer_put(&text, data, size);
	jit_names_read_map(&names, &text);
	id_map_for_each(bucket, &names.sources[JIT_MAP].log.buckets) {
		const struct logged_symbol *logged = bucket->pointer;
		if (!jit_names_symbol(&names, logged->symbol.start))
			abort();
		text.size = 0;
		demangle(logged->symbol.name, &text);
	}
	return 0;
}
