// Turns the entries of the rings into samples, and pairs each wait with its waker.
#pragma once

#include "capture/bpf/abi.h"
#include "capture/bpf/tracer_types.h"

// Zero it, and set the first three members.
struct decoder {
	// Fills in the request's name, or leaves it empty.
	void (*name_kernel_code)(void *context, struct name_request *request);
	void *context;
	bool kernel_stacks;
	struct id_map clues; // By kernel address.
	struct id_map wakers; // By the id of the thread that they woke, until it resumes.
	struct id_map walks; // By the tid of their request, until the entry that they are for.
	struct kept_entry *in_use; // What the last record points into.
};

void decoder_deinit(struct decoder *decoder);
void decoder_decode(struct decoder *decoder, const struct record *record, struct traced *out);
