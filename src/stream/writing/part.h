// One file of a live recording, readable alone: samples with call chains in place of stack copies,
// and the names of their functions.
#pragma once

#include "format/file/writer.h"
#include "format/source.h"
#include "model/machine.h"

struct part;

struct part_settings {
	const struct function_table *functions;
	struct writer_settings writer;
	bool no_arguments, no_paths;
	struct capture_health before; // The recorder's totals when this part began.
};

// Takes over `fd`. `live` describes the events as they were opened, and must outlive the part.
struct error *part_create(int fd, struct recording *live, const struct part_settings *settings,
			  struct part **out);
void part_destroy(struct part *part);
DEFINE_RELEASE(part)

// Begins a later part with what the earlier ones told of the machine.
struct error *part_put_machine(struct part *part, const struct machine *machine);
struct error *part_put_sample(struct part *part, const struct sample *sample);
struct error *part_put_sideband(struct part *part, const struct sideband_event *sideband);
// Copies the records of an earlier part of the same recording, from an offset in its file. Waits
// that began before `since_ns` are cut to what lies after it.
struct error *part_put_records(struct part *part, struct source *earlier, uint64_t offset,
			       uint64_t since_ns);
void part_forget(struct part *part, struct binary *binary); // Before the binary is freed.
// All that was put before this survives a kill.
struct error *part_end_round(struct part *part);
// `complete` is false if the recording is ending because of a failure.
struct error *part_finish(struct part *part, bool complete);
uint64_t part_size(const struct part *part);
uint64_t part_samples(const struct part *part);

// Makes an event whose samples hold registers and a copy of the stack one whose samples hold a
// chain.
void attr_replace_stack_copy(struct perf_event_attr *attr);
// *out points into `room`.
void stack_to_chain(const struct stack *stack, u64_vector *room, struct raw_stack *out);
