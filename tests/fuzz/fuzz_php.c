// PHP's walker and reader. The input is a byte that picks the version, and a process's memory.
#include "runtime/php/php.h"
#include "runtime/php/walker.h"

#include "../support/host_walker.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	const struct php_version *version = php_versions;
	for (unsigned skip = data[0] % 8; skip && version[1].build_id; skip--)
		version++;
	SCOPED(memory_release) struct walker_host *host = NEW(struct walker_host);
	fake_process_init(host, &php_runtime, data + 1, size - 1);
	php_set_up(&host->process,
		   &(struct php_config){ version->layout,
					 FAKE_MEMORY - version->layout.globals_call });
	host->state.registers[0] = FAKE_MEMORY + 8;
	fake_process_walk(host);
	fake_process_name(host, (struct native_frames){ 0 });
	if (host->frames.count < host->state.report.frame_count)
		abort();
	fake_process_deinit(host);
	return 0;
}
