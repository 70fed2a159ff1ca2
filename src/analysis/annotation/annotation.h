// How a function's samples fall on its instructions and source lines.
#pragma once

#include "analysis/table/table.h"
#include "binary/code/listing.h"

// A function with code of its own, and the entries whose leaf lies in it, of all events.
struct sampled_function {
	struct binary *binary;
	const struct symbol *symbol;
	u32_vector entries;
	uint64_t period; // For the event that they were last sorted by.
};
typedef VECTOR(struct sampled_function) sampled_function_vector;

// The innermost frame of an entry that is a language's, or else its leaf. A language's function has
// no code of its own, so the time in native code that it calls counts as its own.
uint32_t entry_language_frame(const struct profile *profile, const struct profile_entry *entry);

// With a name, only the functions so called, or else those that have such a one inlined.
void sampled_functions_find(const struct profile *profile, const char *name,
			    sampled_function_vector *out);
// Heaviest first.
void sampled_functions_sort(sampled_function_vector *functions, const struct profile *profile,
			    uint32_t event);
void sampled_functions_deinit(sampled_function_vector *functions); // Usable as a guard.

// Disassembles, with the function's samples as a guide. Without `entries`, all are looked through.
struct error *sampled_function_list(const struct sampled_function *function,
				    const struct profile *profile, bool intel_syntax,
				    struct listing **out);

struct cost {
	struct weight self;
	struct weight children; // With all that was called from here.
};

// A line of the function itself, or of one that is inlined in it.
struct line_cost {
	struct source_place place;
	struct cost cost; // With the code that is inlined at this line.
	struct weight innermost; // Without that.
	uint32_t hottest; // Of its instructions.
};

struct annotation {
	struct cost *instructions; // As in the listing.
	VECTOR(struct line_cost) lines; // By function, file and line; those not inlined come first.
	struct cost function;
	struct weight total; // Of all samples that were looked at.
};

// Counts the samples that a table with these settings would, by its event, `wall`, `children`,
// thread and `waits_end_in_user`. `entries` may be NULL for all. A recursive stack counts at its
// innermost call.
void annotation_init(struct annotation *annotation, const struct listing *listing,
		     const struct profile *profile, const struct table_settings *settings,
		     const u32_vector *entries);
void annotation_deinit(struct annotation *annotation); // Accepts a zeroed one; usable as a guard.

// The entry of `lines` for a place, or NULL.
const struct line_cost *annotation_find_line(const struct annotation *annotation,
					     const struct source_place *place);
