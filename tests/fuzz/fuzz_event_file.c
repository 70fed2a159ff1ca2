// A vendor's JSON file of events.
#include "kernel/events/event_syntax.h"
#include "kernel/events/vendor_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	SCOPED(vendor_events_deinit) vendor_event_vector events = { 0 };
	buffer_put(&text, data, size);
	error_destroy(event_file_parse(&text, &events));
	vector_for_each(event, &events) {
		SCOPED(terms_deinit) term_vector terms = { 0 };
		error_destroy(terms_parse(event->terms, &terms));
	}
	return 0;
}
