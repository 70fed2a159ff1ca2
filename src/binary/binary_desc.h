// Which binary is meant.
#pragma once

#include "format/records/side_records.h"

enum binary_kind {
	BINARY_ELF,
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_KSYMBOL, // A BPF program or trampoline: one function that the kernel announced.
	BINARY_JIT, // The anonymous executable memory of one process.
	BINARY_LANGUAGE, // The functions of one language, such as "[python]". It has no code.
};

// What a mapping record tells of a binary.
struct binary_desc {
	enum binary_kind kind;
	// As perf gives it: "/usr/bin/gzip", "[vdso]", "[kernel.kallsyms]",
	// "[guest.kernel.kallsyms]", a module's path or "[ext4]", a BPF program's name,
	// "/tmp/perf-12.map".
	const char *path;
	struct build_id build_id;
	uint32_t major, minor;
	uint64_t inode;
	int32_t pid; // A process that maps it; for a guest's kernel, the virtual machine's.
	uint64_t start, size; // Where it does.
	bool in_guest;
	// The kernel's: a symbol and where it lay in the recorded boot ("_text"), or NULL.
	const char *anchor_name;
	uint64_t anchor_address;
};

static inline bool binary_kind_is_file(enum binary_kind kind)
{
	return kind == BINARY_ELF || kind == BINARY_VDSO;
}
