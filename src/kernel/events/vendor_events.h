// Events by the names in a CPU vendor's manuals, from two sources: the vendor's JSON file, and the
// tables of libpfm4. Each library is loaded when it is first needed.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct vendor_event {
	char *name; // In lower case: "sq_misc.split_lock".
	char *description;
	char *pmu; // For pmu_matches.
	char *terms; // "event=0xf4,umask=0x10"
	double scale;
	char *unit; // Or NULL.
};
typedef VECTOR(struct vendor_event) vendor_event_vector;
void vendor_events_deinit(vendor_event_vector *events); // Usable as a guard.

// Append the events of a file, or a folder of them, in Intel's, Arm's or the Linux tree's layout.
struct error *event_file_read(const char *path, vendor_event_vector *events);
struct error *event_file_parse(struct buffer *text, vendor_event_vector *events);

struct pfm_encoding {
	uint32_t type;
	uint64_t config, config1;
};
// Looks up the vendor's spelling or libpfm4's own ("SQ_MISC:SPLIT_LOCK") for this CPU.
struct error *pfm_encode(const char *name, bool *found, struct pfm_encoding *out);
// Appends this CPU's events; they have only a name, a description and libpfm4's name for the PMU.
struct error *pfm_list(vendor_event_vector *events);
