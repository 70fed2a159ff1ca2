// Views of a recording's records and header, rather than of its profile.
#pragma once

#include "stream/pipeline.h"

// `--header`. With `extended`, as for -I, also the topology, caches and memory nodes.
void header_print(FILE *out, const struct recording *recording, bool extended);

// These read a source from reader_open to its end.
// `report --stats`: how many records there are of each type, and samples of each event.
struct error *record_counts_print(FILE *out, struct source *source);
// `report -T`: each thread's counts, from `record -s`.
struct error *thread_counts_print(FILE *out, struct source *source);

// `-D`: runs the pipeline and prints every record, as bytes and decoded, and then the counts.
struct error *record_dump_print(FILE *out, struct pipeline *pipeline);
