// Keeps the stacks of the blocks of --heap that are still held, and writes heap-live from them.
#pragma once

#include "stream/writing/part.h"

struct heap_ledger;

// NULL if the recording has no heap events.
struct heap_ledger *heap_ledger_create(const struct recording *recording, struct machine *machine);
void heap_ledger_destroy(struct heap_ledger *ledger); // Accepts NULL.

// Writes a heap-alloc sample, less the frames of the preloaded library, and keeps its block.
struct error *heap_ledger_put_block(struct heap_ledger *ledger, const struct sample *sample,
				    struct part *part);

// These accept a NULL ledger.
// Call it before any other record is written. What a process held at its exit is written here.
struct error *heap_ledger_follow(struct heap_ledger *ledger, const struct record *record,
				 struct part *part);
// Writes all that is held now, at the end of a file.
struct error *heap_ledger_put_live(struct heap_ledger *ledger, struct part *part);
void heap_ledger_advance(struct heap_ledger *ledger, uint64_t time_ns); // Call it at each round.
