// Makes objects of what the BPF programs read. Their names are put together in the entry itself.
#pragma once

#include "capture/bpf/abi.h"
#include "format/records/sample_fields.h"

// Sets the call and its object, and for a wait who had the CPU. The waker must be decoded by then,
// and `waker_clues` are those of its kernel stack.
void decode_objects(struct entry *entry, unsigned waker_clues, struct sample_fields *out);
