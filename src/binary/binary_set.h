// All binaries of a recording, and where to look for their files.
#pragma once

#include "base/notes.h"
#include "binary/binary.h"
#include "binary/settings.h"

struct binary_set;

// `recording` gives build ids and the architecture, and must outlive the set.
struct binary_set *binary_set_create(const struct binary_settings *settings,
				     const struct recording *recording, struct notes *notes);
void binary_set_destroy(struct binary_set *set);
DEFINE_RELEASE(binary_set)

// The binary that a mapping refers to, made if it is new.
struct binary *binary_set_get(struct binary_set *set, const struct binary_desc *desc);
// Closes the files of the binaries that have no holder, so that a target can delete or unmount
// them. With `forget`, which hears of each first, it also frees them, but for the latest few. No
// sample may be on its way. Returns whether an unwind table is gone.
typedef void forget_fn(void *context, struct binary *binary);
bool binary_set_close_unheld(struct binary_set *set, forget_fn *forget, void *context);
// Takes in build ids that the recording has gained since their mappings, as in pipe mode.
void binary_set_learn_build_ids(struct binary_set *set);
// Takes in the names that a recording carries. They serve before any file does, also for a binary
// that is only mapped later.
void binary_set_add_symbols(struct binary_set *set, struct symbols_record *symbols);
// Tells of a process's jit-PID.dump, which names the code in its BINARY_JIT.
void binary_set_add_jitdump(struct binary_set *set, int32_t pid, const char *path);
// Starts to load on another thread what naming an offset in this binary will need.
void binary_set_prefetch(struct binary_set *set, struct binary *binary);
