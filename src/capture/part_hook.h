// Hands each finished part of a recording to a shell command, without waiting for it.
#pragma once

#include "base/containers/vector.h"
#include "base/notes.h"

struct hook_run {
	pid_t pid;
	char *path;
};

struct part_hook {
	const char *command; // It finds the part's path in $1.
	int nice;
	struct notes *notes; // Told of each run that fails.
	VECTOR(struct hook_run) runs; // Oldest first.
};

// Commands get the priority of this moment, so call it before the recorder raises its own.
void part_hook_init(struct part_hook *hook, const char *command, struct notes *notes);
void part_hook_deinit(struct part_hook *hook); // Waits for the commands. Usable as a guard.

// With too many commands still running, the part is skipped with a note.
void part_hook_run(struct part_hook *hook, const char *path);
