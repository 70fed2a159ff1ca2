#include "view/export/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/export/prefix_tree.h"

#define WAKER_MARK "--"

struct folded_line {
	uint32_t node, waker_node;
	uint64_t weight;
};

struct folder {
	struct string_table names; // A name's id is its key.
	uint32_t *site_keys;
	struct prefix_tree tree;
	INTERNED(struct folded_line) lines;
};

static void folder_deinit(struct folder *folder)
{
	string_table_deinit(&folder->names);
	free(folder->site_keys);
	prefix_tree_deinit(&folder->tree);
	interned_deinit(&folder->lines);
}

// The format has no escapes, so a name must not pass for a separator.
static uint32_t key_of(struct folder *folder, const char *name)
{
	SCOPED(memory_release)
	char *key = string_copy(text_equal(name, WAKER_MARK) ? "[" WAKER_MARK "]" : name);
	for (char *semicolon = key; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	return string_table_id(&folder->names, key);
}

static uint32_t add_stack(struct folder *folder, const char *root, uint32_t stack)
{
	uint32_t node = prefix_tree_child(&folder->tree, 0, key_of(folder, root));
	return prefix_tree_add(&folder->tree, node, stack);
}

static void add_entry(struct folder *folder, const struct profile_entry *entry, bool with_waker,
		      uint64_t weight)
{
	const struct profile *profile = folder->tree.profile;
	const char *comm = profile->threads.items[entry->thread].comm;
	struct folded_line line = { add_stack(folder, comm, entry->stack) };
	if (with_waker)
		line.waker_node =
			add_stack(folder, profile_waker_name(profile, entry), entry->waker_stack);
	uint32_t id = intern_by_key(&folder->lines, line, waker_node);
	folder->lines.items[id].weight += weight;
}

static int compare_lines(const void *left, const void *right)
{
	const struct folded_line *a = left, *b = right;
	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return a->node != b->node ? COMPARE(a->node, b->node) :
				    COMPARE(a->waker_node, b->waker_node);
}

static void print_path(FILE *out, const struct folder *folder, uint32_t node, u32_vector *scratch)
{
	for (; node; node = folder->tree.nodes.items[node].parent)
		vector_push(scratch, folder->tree.nodes.items[node].key);
	while (scratch->count) {
		fputs_unlocked(folder->names.strings.items[scratch->items[--scratch->count]], out);
		if (scratch->count)
			fputc_unlocked(';', out);
	}
}

bool folded_includes(const struct profile *profile, const struct folded_settings *settings,
		     const struct profile_event *event)
{
	if (settings->wall)
		return event->role != EVENT_OTHER;
	return settings->wakers ? event->role == EVENT_WAITING :
				  export_event_is_main(profile, event);
}

void folded_write(FILE *out, const struct profile *profile, const struct folded_settings *settings)
{
	SCOPED(folder_deinit) struct folder folder = { 0 };
	folder.site_keys = memory_alloc(profile->sites.count, sizeof(uint32_t));
	for (size_t site = 1; site < profile->sites.count; site++) {
		uint32_t function = profile->sites.items[site].function;
		folder.site_keys[site] = key_of(&folder, profile->functions.items[function].name);
	}
	folder.tree = prefix_tree_make(profile, folder.site_keys);

	vector_for_each(entry, &profile->entries) {
		const struct profile_event *event = &profile->events.items[entry->event];
		if (folded_includes(profile, settings, event))
			add_entry(&folder, entry, settings->wakers && event->role == EVENT_WAITING,
				  settings->wall ? event_time_ns(event, entry->period) :
						   entry->period);
	}
	vector_sort(&folder.lines, compare_lines);

	SCOPED(vector_release) u32_vector scratch = { 0 };
	vector_for_each(line, &folder.lines) {
		print_path(out, &folder, line->node, &scratch);
		if (line->waker_node) {
			fputs(";" WAKER_MARK ";", out);
			print_path(out, &folder, line->waker_node, &scratch);
		}
		fprintf(out, " %" PRIu64 "\n", line->weight);
	}
}
