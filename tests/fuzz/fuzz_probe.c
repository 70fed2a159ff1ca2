// The text of probes and line ranges, and the operands of SDT markers.
#include "kernel/probe/markers.h"
#include "kernel/probe/syntax.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(memory_release) char *text = string_copy_n((const char *)data, size);
	SCOPED(probe_spec_deinit) struct probe_spec spec = { 0 };
	SCOPED(line_range_deinit) struct line_range range = { 0 };
	error_destroy(probe_spec_parse(text, &spec));
	error_destroy(line_range_parse(text, &range));

	// What comes from a file must not be able to add a line to what the kernel is told.
	SCOPED(buffer_deinit) struct buffer told = { 0 };
	SCOPED(memory_release) char *name = probe_name_from(text);
	buffer_put_text(&told, name);
	marker_put_arguments(&told, ARCH_X86_64, text);
	marker_put_arguments(&told, ARCH_ARM64, text);
	if (strpbrk(buffer_text(&told), "\n#") || strlen(name) > MAX_PROBE_NAME)
		abort();
	return 0;
}
