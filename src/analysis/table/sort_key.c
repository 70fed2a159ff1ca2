#include "analysis/table/sort_key.h"

#include <strings.h>

#include "base/text.h"

static const struct {
	const char *name, *heading;
} key_texts[KEY_LABELS] = {
	[KEY_COMM] = { "comm", "Command" },
	[KEY_PID] = { "pid", "    Pid:Command" },
	[KEY_TID] = { "tid", "    Tid:Command" },
	[KEY_TGID] = { "tgid", "   Tgid:Command" },
	[KEY_PARENT] = { "parent", "Parent symbol" },
	[KEY_WAKER] = { "waker", "Waker" },
	[KEY_DSO] = { "dso", "Shared Object" },
	[KEY_SYMBOL] = { "symbol", "Symbol" },
	[KEY_SYMBOL_SIZE] = { "symbol_size", "Symbol size" },
	[KEY_SRCLINE] = { "srcline", "Source:Line" },
	[KEY_SRCFILE] = { "srcfile", "Source File" },
	[KEY_DSO_FROM] = { "dso_from", "Source Shared Object" },
	[KEY_DSO_TO] = { "dso_to", "Target Shared Object" },
	[KEY_SYMBOL_FROM] = { "symbol_from", "Source Symbol" },
	[KEY_SYMBOL_TO] = { "symbol_to", "Target Symbol" },
	[KEY_SRCLINE_FROM] = { "srcline_from", "From Source:Line" },
	[KEY_SRCLINE_TO] = { "srcline_to", "To Source:Line" },
	[KEY_ADDR_FROM] = { "addr_from", "Source Address" },
	[KEY_ADDR_TO] = { "addr_to", "Target Address" },
	[KEY_MISPREDICT] = { "mispredict", "Branch Mispredicted" },
	[KEY_ABORT] = { "abort", "Transaction abort" },
	[KEY_IN_TX] = { "in_tx", "Branch in transaction" },
	[KEY_CYCLES] = { "cycles", "Basic Block Cycles" },
};

const char *sort_key_name(enum sort_key key)
{
	return key < KEY_LABELS ? key_texts[key].name : label_specs[key - KEY_LABELS].name;
}

const char *sort_key_heading(enum sort_key key)
{
	return key < KEY_LABELS ? key_texts[key].heading : label_specs[key - KEY_LABELS].heading;
}

bool sort_key_find(const char *word, enum sort_key *out)
{
	// Newer perf calls these sym_from and sym_to as well.
	SCOPED(memory_release)
	char *full = text_starts_with(word, "sym_") ? string_printf("symbol%s", word + 3) :
						      string_copy(word);
	for (enum sort_key key = 0; *full && key < KEY_COUNT; key++) {
		if (strncasecmp(full, sort_key_name(key), strlen(full)) == 0) {
			*out = key;
			return true;
		}
	}
	return false;
}

bool key_list_has(const struct key_list *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

void key_list_add(struct key_list *keys, enum sort_key key)
{
	if (!key_list_has(keys, key))
		keys->items[keys->count++] = key;
}

struct error *sort_key_unknown(const char *word)
{
	struct error *err = error_create(0, "'%s' is not a sort key", word);
	struct spelling spelling = { .word = word };
	SCOPED(buffer_deinit) struct buffer all = { 0 };
	for (enum sort_key key = 0; key < KEY_COUNT; key++) {
		spelling_offer(&spelling, sort_key_name(key));
		buffer_printf(&all, "%s%s", key ? ", " : "", sort_key_name(key));
	}
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "the keys are %s", buffer_text(&all));
}

struct error *key_list_parse(struct key_list *keys, const char *text)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(text, ',', &words);
	vector_for_each(word, &words) {
		enum sort_key key;
		if (!sort_key_find(*word, &key))
			return sort_key_unknown(*word);
		key_list_add(keys, key);
	}
	return NULL;
}

void key_list_require(const struct key_list *keys, struct profile_settings *settings,
		      struct naming *naming)
{
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		settings->labels.kept |= key < KEY_LABELS ? 0 : 1 << (key - KEY_LABELS);
		settings->stacks |= key == KEY_PARENT;
		settings->wakers |= key == KEY_WAKER;
		settings->branches |= sort_key_is_branch(key);
		naming->lines |= key == KEY_SRCLINE || key == KEY_SRCFILE ||
				 key == KEY_SRCLINE_FROM || key == KEY_SRCLINE_TO;
	}
}
