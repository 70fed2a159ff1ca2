// CPython's walker and reader. The input is a byte that picks the version, and a process's memory.
#include "runtime/python/code.h"
#include "runtime/python/python.h"
#include "runtime/python/walker.h"

#include "../support/host_walker.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;
	const struct python_version *version = python_versions;
	for (unsigned skip = data[0] % 16; skip && version[1].minor; skip--)
		version++;
	SCOPED(memory_release) struct walker_host *host = NEW(struct walker_host);
	fake_process_init(host, &python_runtime, data + 1, size - 1);
	// The runtime and the interpreter are too large for an input, so their offsets are not
	// kept.
	struct python_config config = { FAKE_MEMORY, version->minor, .layout = version->layout };
	config.layout.runtime_interpreters = config.layout.interpreter_next = 0;
	config.layout.interpreter_threads = 8;
	config.layout.interpreter_gil = 16;
	python_set_up(&host->process, config, 0x1000, 0x100);

	uint64_t addresses[] = { 0x1000, 0x2000, 0x1010, 0x3000 };
	uint64_t pointers[] = { FAKE_MEMORY, FAKE_MEMORY + 256, FAKE_MEMORY + 512,
				FAKE_MEMORY + 768 };
	fake_process_walk(host);
	fake_process_name(host, (struct native_frames){ addresses, pointers, 4, 4 });
	vector_for_each(word, &host->frames)
		if (language_frame_unpack(*word).native_index > ARRAY_SIZE(addresses))
			abort();
	fake_process_deinit(host);

	python_line_at(version->minor, cursor_make(data + 2, size - 2, false), 1, data[1] * 4);
	SCOPED(memory_release) char *path = string_copy_n((const char *)data + 1, size - 1);
	SCOPED(buffer_deinit) struct buffer module = { 0 };
	python_module_name(NULL, path, &module);
	return 0;
}
