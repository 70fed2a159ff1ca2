// What the rows of a table can be told apart by: perf's sort keys, the waker, and every label.
#pragma once

#include "profile/profile.h"

enum sort_key {
	// Of the circumstances of a sample.
	KEY_COMM,
	KEY_PID, // As in perf, this is the thread.
	KEY_TID,
	KEY_TGID,
	KEY_PARENT,
	KEY_WAKER,
	// Of a place in the code, so each caller in a stack has its own.
	KEY_DSO,
	KEY_SYMBOL,
	KEY_SYMBOL_SIZE,
	KEY_SRCLINE,
	KEY_SRCFILE,
	// Of a branch.
	KEY_DSO_FROM,
	KEY_DSO_TO,
	KEY_SYMBOL_FROM,
	KEY_SYMBOL_TO,
	KEY_SRCLINE_FROM,
	KEY_SRCLINE_TO,
	KEY_ADDR_FROM,
	KEY_ADDR_TO,
	KEY_MISPREDICT,
	KEY_ABORT,
	KEY_IN_TX,
	KEY_CYCLES,
	// One for each label. Those that code asks for have a name.
	KEY_LABELS,
	KEY_CPU = KEY_LABELS + LABEL_CPU,
	KEY_CGROUP = KEY_LABELS + LABEL_CGROUP,
	KEY_TIME = KEY_LABELS + LABEL_TIME,
	KEY_TRACE = KEY_LABELS + LABEL_TRACE,
	KEY_REASON = KEY_LABELS + LABEL_REASON,
	KEY_PARALLELISM = KEY_LABELS + LABEL_PARALLELISM,
	KEY_COUNT = KEY_LABELS + LABEL_COUNT,
};

// No key is in it twice.
struct key_list {
	enum sort_key items[KEY_COUNT];
	size_t count;
};

static inline bool sort_key_is_place(enum sort_key key)
{
	return key >= KEY_DSO && key < KEY_DSO_FROM;
}

static inline bool sort_key_is_function(enum sort_key key)
{
	return key == KEY_SYMBOL || key == KEY_SYMBOL_FROM || key == KEY_SYMBOL_TO;
}

static inline bool sort_key_is_branch(enum sort_key key)
{
	return key >= KEY_DSO_FROM && key < KEY_LABELS;
}

const char *sort_key_name(enum sort_key key); // As users type it: "dso".
const char *sort_key_heading(enum sort_key key); // "Shared Object".
// Takes any start of a name, as perf does: "sym".
bool sort_key_find(const char *word, enum sort_key *out);
struct error *sort_key_unknown(const char *word); // The error for a word that is none.

bool key_list_has(const struct key_list *keys, enum sort_key key);
void key_list_add(struct key_list *keys, enum sort_key key); // Unless it is there.
static inline bool key_list_explains_waits(const struct key_list *keys)
{
	return key_list_has(keys, KEY_REASON) || key_list_has(keys, KEY_WAKER);
}

// Appends keys from "comm,dso,sym".
struct error *key_list_parse(struct key_list *keys, const char *text);
// Turns on what a profile must keep, and how it must be named, for a table with these keys. The
// caller sees to the time quantum for KEY_TIME, and to `describe` for KEY_TRACE.
void key_list_require(const struct key_list *keys, struct profile_settings *settings,
		      struct naming *naming);
