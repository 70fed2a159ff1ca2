// The records that are not samples, both ways. Decoded strings lead into the record's body.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "format/records/record.h"

// What ends a kernel record under sample_id_all. Missing fields are 0; pid, tid and cpu -1.
struct sample_id {
	int32_t pid, tid, cpu;
	uint64_t time_ns, id, stream_id;
};

struct mapping_record { // MMAP and MMAP2.
	int32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	struct build_id build_id; // In place of the four above.
	uint32_t prot, flags; // Of an MMAP record, `prot` says only whether it is code.
	uint8_t cpumode;
	const char *path;
};

struct comm_record {
	int32_t pid, tid;
	bool is_exec;
	const char *comm;
};

struct task_record { // FORK and EXIT.
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time_ns;
	bool synthesized; // The task was already there, and its own mappings follow.
};

struct lost_record { // LOST, and LOST_SAMPLES, which has no id.
	uint64_t id, count;
};

struct throttle_record { // THROTTLE and UNTHROTTLE.
	uint64_t time_ns, id, stream_id;
};

struct switch_record { // SWITCH, and SWITCH_CPU_WIDE, which names the other task.
	bool out, preempted;
	int32_t other_pid, other_tid;
};

struct ksymbol_record {
	uint64_t address;
	uint32_t size;
	uint16_t kind, flags;
	const char *name;
};

struct cgroup_record {
	uint64_t id;
	const char *path;
};

struct deferred_record { // The user part of the call chains that ended in this cookie.
	uint64_t cookie;
	struct word_array callchain;
};

struct command_line_record { // The arguments of a process from this time on.
	int32_t pid;
	const char *arguments; // Each ends in NUL.
	size_t size;
};

// Names of sampled functions in one binary, which the mapping records name in the same way.
struct symbols_record {
	const char *path;
	struct build_id build_id;
	struct cursor entries, times; // Read them with symbols_record_next.
};

struct recorded_symbol {
	uint64_t start, size; // Offsets in the binary, as binary/binary.h counts them.
	const char *name; // Mangled.
	bool invented; // Named after its start, for lack of a symbol.
	uint64_t time_ns; // Generated code: when it was first sampled. Otherwise 0.
};

struct side_record {
	uint32_t type; // Says which member is set; none for a type that is not listed.
	struct sample_id id;
	union {
		struct mapping_record mapping;
		struct comm_record comm;
		struct task_record task;
		struct lost_record lost;
		struct throttle_record throttle;
		struct switch_record switched;
		struct ksymbol_record ksymbol;
		struct cgroup_record cgroup;
		struct deferred_record deferred;
		struct command_line_record command_line;
		struct symbols_record symbols;
	};
};

// Takes any record but a sample.
struct error *side_record_decode(const struct record *record, struct side_record *out);
// Appends a whole record, with the sample id that `event` calls for. SYMBOLS is made below.
// A mapping with a build id must be MMAP2. A COMMAND_LINE needs no event, takes its time from
// `id`, and is cut to fit.
void side_record_encode(const struct event_desc *event, const struct side_record *side,
			struct buffer *out);

bool symbols_record_next(struct symbols_record *record, struct recorded_symbol *out);
// Appends as many whole SYMBOLS records as the symbols need.
void symbols_record_encode(const char *path, const struct build_id *build_id,
			   const struct recorded_symbol *symbols, size_t count, struct buffer *out);
