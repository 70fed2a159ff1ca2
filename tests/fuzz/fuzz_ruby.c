// Ruby's walker and reader. The input is a byte that picks the version, and a process's memory.
#include "runtime/ruby/ruby.h"
#include "runtime/ruby/walker.h"

#include "../support/host_walker.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	const struct ruby_version *version = ruby_versions;
	for (unsigned skip = data[0] % 8; skip && version[1].major; skip--)
		version++;
	SCOPED(memory_release) struct walker_host *host = NEW(struct walker_host);
	fake_process_init(host, &ruby_runtime, data + 1, size - 1);
	ruby_set_up(&host->process,
		    &(struct ruby_config){ version->layout, .symbols = FAKE_MEMORY });
	host->state.tls = FAKE_MEMORY;
	fake_process_walk(host);
	fake_process_name(host, (struct native_frames){ 0 });
	if (host->frames.count < host->state.report.frame_count)
		abort();
	fake_process_deinit(host);
	return 0;
}
