// What a wait, or time in a system call, was on.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Stands for an object that could not be read, and for the binary where nothing was mapped.
#define UNKNOWN_NAME "[unknown]"

// The values are stored in files: add to the end.
enum object_kind {
	OBJECT_NONE, // The call has none, or no descriptor became ready.
	OBJECT_UNKNOWN, // It has one that could not be read.
	OBJECT_LOCK,
	OBJECT_FILE,
	OBJECT_SOCKET, // That is not known to be one of the last two.
	OBJECT_PIPE,
	OBJECT_CHILD,
	OBJECT_CPU, // The process that had it.
	OBJECT_QUOTA, // The cgroup that had used up its CPU time.
	OBJECT_SERVER, // The peer of a socket that was connected.
	OBJECT_CLIENT, // The peer of one that was accepted.
	OBJECT_KIND_COUNT,
};

struct object {
	enum object_kind kind;
	// A lock's owner, or the process that is the child, the peer or on the CPU; 0 if not known.
	int32_t id;
	uint64_t address; // Of a lock.
	// A path, a peer's address, a variable, a process's name. NULL if there is none, or if it
	// was left out.
	const char *name;
};

static inline bool object_is_socket(enum object_kind kind)
{
	return kind == OBJECT_SOCKET || kind == OBJECT_SERVER || kind == OBJECT_CLIENT;
}
