// The event language, against this machine's PMUs.
#include "kernel/events/event_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// Listing tracefs for each input would take all the time.
	setenv("DWELL_TRACEFS", "/nonexistent", 0);
	SCOPED(memory_release) char *text = string_copy_n((const char *)data, size);
	SCOPED(events_deinit) event_vector events = { 0 };
	SCOPED(error_release) struct error *err = events_parse(text, &events);
	for (size_t i = 0; !err && i < events.count; i++)
		if (events.items[i].leader > i || events.items[i].merged_into > i)
			abort();
	if (!err && !events.count)
		abort();
	return 0;
}
