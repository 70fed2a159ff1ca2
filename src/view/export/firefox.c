// Tables are objects of equally long columns, and each thread has its own.
#include "view/export/firefox.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/units.h"
#include "view/export/json_array.h"
#include "view/export/prefix_tree.h"

enum {
	FORMAT_VERSION = 49, // The viewer upgrades older versions, so this need not follow it.
	GECKO_VERSION = 24,
	RESOURCE_LIBRARY = 1,
	PHASE_INTERVAL = 1,
};

enum category { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_JIT, CATEGORY_WAIT };

struct firefox_sample {
	uint64_t time_ns, weight, cpu_ns;
	uint32_t node;
};

struct firefox_wait {
	uint64_t start_ns, end_ns;
	const struct profile_entry *entry;
	uint32_t node;
};

struct firefox_function {
	const char *name, *file;
	uint64_t binary;
};

// A row of the frame table: a function and a line, or else a reason to wait.
struct firefox_frame {
	struct profile_site site;
	uint32_t inline_depth, reason;
};

// The frames of all threads. Their positions are the keys in each thread's tree.
struct firefox_frames {
	INTERNED(struct firefox_frame) all; // It starts with one for each reason.
	uint32_t *of_site;
};

// One thread's tables.
struct thread_tables {
	const struct profile *profile;
	const struct firefox_frame *frames;
	struct prefix_tree tree;
	VECTOR(struct firefox_sample) samples;
	VECTOR(struct firefox_wait) waits;
	INTERNED(uint32_t) keys; // The frame table.
	INTERNED(uint32_t) binaries; // The resource table.
	INTERNED(struct firefox_function) functions;
	struct string_table strings;
};

static void tables_deinit(struct thread_tables *t)
{
	prefix_tree_deinit(&t->tree);
	vector_deinit(&t->samples);
	vector_deinit(&t->waits);
	interned_deinit(&t->keys);
	interned_deinit(&t->binaries);
	interned_deinit(&t->functions);
	string_table_deinit(&t->strings);
}

static void put_repeated(struct buffer *out, const char *key, const char *literal, size_t count)
{
	json_open(out, key, '[');
	for (size_t i = 0; i < count; i++) {
		json_key(out, NULL);
		buffer_put_text(out, literal);
	}
	json_close(out, ']');
}

static void put_ms(struct buffer *out, const char *key, uint64_t time_ns)
{
	json_key(out, key);
	buffer_printf(out, "%" PRIu64 ".%06" PRIu64, time_ns / NS_PER_MS, time_ns % NS_PER_MS);
	while (out->bytes[out->size - 1] == '0' && out->bytes[out->size - 2] != '.')
		out->size--;
}

// dwell counts from 1 and has 0 for none; the format counts from 0 and has null.
static void put_position(struct buffer *out, uint32_t id)
{
	if (id)
		json_u64(out, NULL, id - 1);
	else
		json_string(out, NULL, NULL);
}

static void put_string(struct buffer *out, struct thread_tables *t, const char *text)
{
	put_position(out, text ? 1 + string_table_id(&t->strings, text) : 0);
}

static bool weighs_time(const struct profile *profile)
{
	const struct profile_event *main = export_main_event(profile);
	return main &&
	       (main->desc->unit == UNIT_NS ||
		(main->role == EVENT_RUNNING && profile_find_event(profile, EVENT_WAITING)));
}

bool firefox_includes(const struct profile *profile, const struct profile_event *event)
{
	return export_event_is_main(profile, event) ||
	       (event->role == EVENT_WAITING && weighs_time(profile));
}

// The viewer draws a sample up to the next one, so a wait gets a sample at each of its ends.
static void add_wait(struct thread_tables *t, const struct profile_moment *moment,
		     const struct profile_entry *entry, uint32_t node)
{
	uint32_t leaf = prefix_tree_child(&t->tree, node, entry->reason);
	uint64_t start_ns = moment->time_ns - MIN(moment->period, moment->time_ns);
	uint64_t first_half = 0;
	if (!moment->summed) {
		uint64_t previous_ns = t->samples.count ? vector_last(&t->samples)->time_ns : 0;
		first_half = moment->period / 2;
		vector_push(&t->samples,
			    (struct firefox_sample){ .time_ns = MAX(start_ns, previous_ns),
						     .weight = first_half,
						     .node = leaf });
		vector_push(&t->waits, (struct firefox_wait){ .start_ns = start_ns,
							      .end_ns = moment->time_ns,
							      .entry = entry,
							      .node = node });
	}
	vector_push(&t->samples, (struct firefox_sample){ .time_ns = moment->time_ns,
							  .weight = moment->period - first_half,
							  .node = leaf });
}

static void add_moment(struct thread_tables *t, const struct profile_moment *moment, bool in_time)
{
	const struct profile_entry *entry = &t->profile->entries.items[moment->entry];
	const struct profile_event *event = &t->profile->events.items[entry->event];
	if (!firefox_includes(t->profile, event))
		return;
	uint32_t node = prefix_tree_add(&t->tree, 0, entry->stack);
	uint64_t cpu_ns = event_time_ns(event, moment->period);
	if (event->role == EVENT_WAITING)
		add_wait(t, moment, entry, node);
	else
		vector_push(&t->samples, (struct firefox_sample){
						 .time_ns = moment->time_ns,
						 .weight = in_time ? cpu_ns : moment->period,
						 .cpu_ns = cpu_ns,
						 .node = node,
					 });
}

static void put_samples(struct buffer *out, const struct thread_tables *t, bool in_time)
{
	json_open(out, "samples", '{');
	json_u64(out, "length", t->samples.count);
	bool in_bytes = export_main_event(t->profile)->desc->unit == UNIT_BYTES;
	json_string(out, "weightType", in_time ? "tracing-ms" : in_bytes ? "bytes" : "samples");
	JSON_ARRAY(out, "stack", sample, &t->samples, put_position(out, sample->node));
	JSON_ARRAY(out, "time", sample, &t->samples, put_ms(out, NULL, sample->time_ns));
	JSON_ARRAY(out, "weight", sample, &t->samples,
		   (in_time ? put_ms : json_u64)(out, NULL, sample->weight));
	JSON_ARRAY(out, "threadCPUDelta", sample, &t->samples,
		   json_u64(out, NULL, sample->cpu_ns / NS_PER_US));
	json_close(out, '}');
}

static void put_wait_payload(struct buffer *out, const struct profile *profile,
			     const struct firefox_wait *wait)
{
	json_open(out, NULL, '{');
	json_string(out, "type", "Wait");
	json_string(out, "reason", wait_reason_name(wait->entry->reason));
	if (wait->entry->waker_kind != WAKER_NONE)
		json_string(out, "waker", profile_waker_name(profile, wait->entry));
	json_open(out, "cause", '{');
	put_ms(out, "time", wait->start_ns);
	json_u64(out, "stack", wait->node - 1);
	json_close(out, '}');
	json_close(out, '}');
}

static void put_markers(struct buffer *out, struct thread_tables *t)
{
	json_open(out, "markers", '{');
	json_u64(out, "length", t->waits.count);
	JSON_ARRAY(out, "name", wait, &t->waits,
		   put_string(out, t, wait_reason_name(wait->entry->reason)));
	JSON_ARRAY(out, "startTime", wait, &t->waits, put_ms(out, NULL, wait->start_ns));
	JSON_ARRAY(out, "endTime", wait, &t->waits, put_ms(out, NULL, wait->end_ns));
	JSON_ARRAY(out, "phase", wait, &t->waits, json_u64(out, NULL, PHASE_INTERVAL));
	JSON_ARRAY(out, "category", wait, &t->waits, json_u64(out, NULL, CATEGORY_WAIT));
	JSON_ARRAY(out, "data", wait, &t->waits, put_wait_payload(out, t->profile, wait));
	json_close(out, '}');
}

static enum category category_of(const struct thread_tables *t, uint32_t key)
{
	const struct profile_function *function =
		&t->profile->functions.items[t->frames[key].site.function];
	if (t->frames[key].reason)
		return CATEGORY_WAIT;
	if (function_in_kernel(function))
		return CATEGORY_KERNEL;
	if (!function->binary)
		return CATEGORY_OTHER;
	return function->binary->kind == BINARY_JIT ? CATEGORY_JIT : CATEGORY_USER;
}

static uint32_t function_of(struct thread_tables *t, uint32_t key)
{
	const struct firefox_frame *frame = &t->frames[key];
	const struct profile_function *named = &t->profile->functions.items[frame->site.function];
	struct firefox_function function = { named->name, frame->site.file,
					     named->binary ? named->binary->id : 0 };
	if (frame->reason) {
		SCOPED(memory_release)
		char *name = string_printf("[%s]", wait_reason_name(frame->reason));
		function.name = string_table_intern(&t->strings, name);
	}
	return intern(&t->functions, function);
}

static void put_stacks(struct buffer *out, struct thread_tables *t)
{
	size_t count = t->tree.nodes.count - 1;
	struct {
		const struct prefix_node *items;
		size_t count;
	} nodes = { t->tree.nodes.items + 1, count };
	json_open(out, "stackTable", '{');
	json_u64(out, "length", count);
	JSON_ARRAY(out, "prefix", node, &nodes, put_position(out, node->parent));
	JSON_ARRAY(out, "frame", node, &nodes, json_u64(out, NULL, intern(&t->keys, node->key)));
	JSON_ARRAY(out, "category", node, &nodes, json_u64(out, NULL, category_of(t, node->key)));
	put_repeated(out, "subcategory", "0", count);
	json_close(out, '}');
}

static void put_line(struct buffer *out, uint32_t line)
{
	put_position(out, line ? line + 1 : 0);
}

static void put_frames(struct buffer *out, struct thread_tables *t)
{
	size_t count = t->keys.count;
	json_open(out, "frameTable", '{');
	json_u64(out, "length", count);
	JSON_ARRAY(out, "func", key, &t->keys, json_u64(out, NULL, function_of(t, *key)));
	JSON_ARRAY(out, "category", key, &t->keys, json_u64(out, NULL, category_of(t, *key)));
	JSON_ARRAY(out, "line", key, &t->keys, put_line(out, t->frames[*key].site.line));
	JSON_ARRAY(out, "inlineDepth", key, &t->keys,
		   json_u64(out, NULL, t->frames[*key].inline_depth));
	put_repeated(out, "address", "-1", count);
	put_repeated(out, "subcategory", "0", count);
	put_repeated(out, "innerWindowID", "0", count);
	put_repeated(out, "nativeSymbol", "null", count);
	put_repeated(out, "implementation", "null", count);
	put_repeated(out, "column", "null", count);
	json_close(out, '}');
}

static int64_t resource_of(struct thread_tables *t, uint32_t binary)
{
	return binary ? (int64_t)intern(&t->binaries, binary) : -1;
}

static void put_functions(struct buffer *out, struct thread_tables *t)
{
	size_t count = t->functions.count;
	json_open(out, "funcTable", '{');
	json_u64(out, "length", count);
	JSON_ARRAY(out, "name", function, &t->functions, put_string(out, t, function->name));
	JSON_ARRAY(out, "fileName", function, &t->functions, put_string(out, t, function->file));
	JSON_ARRAY(out, "resource", function, &t->functions,
		   json_i64(out, NULL, resource_of(t, function->binary)));
	put_repeated(out, "isJS", "false", count);
	put_repeated(out, "relevantForJS", "false", count);
	put_repeated(out, "lineNumber", "null", count);
	put_repeated(out, "columnNumber", "null", count);
	json_close(out, '}');
}

static void put_resources(struct buffer *out, struct thread_tables *t)
{
	json_open(out, "resourceTable", '{');
	json_u64(out, "length", t->binaries.count);
	JSON_ARRAY(out, "lib", binary, &t->binaries, put_position(out, *binary));
	JSON_ARRAY(out, "name", binary, &t->binaries,
		   put_string(out, t, t->profile->binaries.items[*binary]->name));
	JSON_ARRAY(out, "type", binary, &t->binaries, json_u64(out, NULL, RESOURCE_LIBRARY));
	put_repeated(out, "host", "null", t->binaries.count);
	json_close(out, '}');
}

// Each table fills those after it.
static void put_tables(struct buffer *out, struct thread_tables *t, bool in_time)
{
	put_samples(out, t, in_time);
	put_markers(out, t);
	put_stacks(out, t);
	put_frames(out, t);
	put_functions(out, t);
	put_resources(out, t);
	json_key(out, "nativeSymbols");
	buffer_put_text(out, "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
			     "\"functionSize\":[]}");
	JSON_ARRAY(out, "stringArray", text, &t->strings.strings, json_string(out, NULL, *text));
}

// The viewer tells processes and threads apart by id alone, so a reused one gets a suffix.
static void put_unique_id(struct buffer *out, const char *key, int32_t id, uint32_t owner,
			  struct id_map *first_owners)
{
	struct id_entry *first = id_map_put(first_owners, (uint32_t)id);
	if (!first->number)
		first->number = owner;
	SCOPED(memory_release)
	char *text = first->number == owner ? string_printf("%d", id) :
					      string_printf("%d.%u", id, owner);
	json_string(out, key, text);
}

struct id_owners {
	struct id_map pids, tids;
};

static void put_identity(struct buffer *out, const struct thread_tables *t, uint32_t id,
			 struct id_owners *owners)
{
	const struct profile_track *track = &t->profile->tracks.items[id];
	const struct profile_process *process = &t->profile->processes.items[track->process];
	json_string(out, "name", track->comm);
	json_string(out, "processName", process->comm ? process->comm : track->comm);
	json_string(out, "processType", "default");
	put_unique_id(out, "pid", process->pid, track->process, &owners->pids);
	put_unique_id(out, "tid", track->tid, id, &owners->tids);
	json_bool(out, "isMainThread", track->tid == process->pid);
	json_u64(out, "processStartupTime", 0);
	json_string(out, "processShutdownTime", NULL);
	put_ms(out, "registerTime", t->samples.items[0].time_ns);
	json_string(out, "unregisterTime", NULL);
	put_repeated(out, "pausedRanges", "", 0);
}

static void put_category(struct buffer *out, const char *name, const char *color)
{
	json_open(out, NULL, '{');
	json_string(out, "name", name);
	json_string(out, "color", color);
	put_repeated(out, "subcategories", "\"Other\"", 1);
	json_close(out, '}');
}

static void put_meta(struct buffer *out, const struct export_data *data)
{
	const struct profile_event *main = export_main_event(data->profile);
	const struct export_part *part = data->parts.items;
	uint64_t interval_ns = main ? event_time_ns(main, main->period / main->count) : 0;
	json_open(out, "meta", '{');
	json_u64(out, "preprocessedProfileVersion", FORMAT_VERSION);
	json_u64(out, "version", GECKO_VERSION);
	json_string(out, "product", part->command ? part->command : "dwell");
	json_string(out, "oscpu", part->machine);
	put_ms(out, "interval",
	       interval_ns && main->role == EVENT_RUNNING ? interval_ns : NS_PER_MS);
	put_ms(out, "startTime", data->began_ns);
	json_open(out, "categories", '[');
	put_category(out, "Other", "grey");
	put_category(out, "User", "yellow");
	put_category(out, "Kernel", "orange");
	put_category(out, "JIT", "green");
	put_category(out, "Waiting", "blue");
	json_close(out, ']');
	buffer_put_text(
		out,
		",\"importedFrom\":\"dwell\",\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
		"\"usesOnlyOneStackType\":true,\"doesNotUseFrameImplementation\":true,"
		"\"sourceCodeIsNotOnSearchfox\":true,"
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"µs\"},"
		"\"markerSchema\":[{\"name\":\"Wait\",\"display\":[\"marker-chart\",\"marker-table\"],"
		"\"chartLabel\":\"{marker.data.waker}\",\"tableLabel\":\"{marker.data.waker}\",\"data\":["
		"{\"key\":\"reason\",\"label\":\"Reason\",\"format\":\"string\",\"searchable\":true},"
		"{\"key\":\"waker\",\"label\":\"Ended by\",\"format\":\"string\",\"searchable\":true}]}]");
	json_close(out, '}');
}

// A build id as symbol servers spell it: its first 16 bytes as a little-endian GUID, and age 0.
static void put_breakpad_id(struct buffer *out, const char *build_id)
{
	static const uint8_t order[16] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char id[2 * sizeof order + 2] = { 0 };
	memset(id, '0', sizeof id - 1);
	for (size_t digit = 0; digit < 2 * sizeof order; digit++) {
		size_t from = 2 * (size_t)order[digit / 2] + digit % 2;
		if (from < strlen(build_id))
			id[digit] = (char)toupper(build_id[from]);
	}
	json_string(out, "breakpadId", id);
}

static void put_libraries(struct buffer *out, const struct profile *profile)
{
	json_open(out, "libs", '[');
	for (size_t id = 1; id < profile->binaries.count; id++) {
		const struct profile_binary *binary = profile->binaries.items[id];
		json_open(out, NULL, '{');
		json_string(out, "name", binary->name);
		json_string(out, "path", binary->path);
		json_string(out, "debugName", binary->name);
		json_string(out, "debugPath", binary->path);
		put_breakpad_id(out, binary->build_id);
		json_string(out, "codeId", *binary->build_id ? binary->build_id : NULL);
		json_string(out, "arch", NULL);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static struct firefox_frames list_frames(const struct profile *profile)
{
	struct firefox_frames frames = { .of_site = memory_alloc(profile->sites.count,
								 sizeof(uint32_t)) };
	for (uint32_t reason = 0; reason < WAIT_REASON_COUNT; reason++)
		vector_add(&frames.all)->reason = reason;
	vector_for_each(frame, &profile->frames) {
		for (uint32_t i = 0; i < frame->site_count; i++) {
			struct firefox_frame row = { profile->sites.items[frame->first_site + i],
						     frame->site_count - 1 - i };
			frames.of_site[frame->first_site + i] = intern(&frames.all, row);
		}
	}
	return frames;
}

static void write_threads(FILE *out, const struct profile *profile)
{
	SCOPED(buckets_deinit)
	struct buckets moments = profile_moments_by_track(profile);
	SCOPED(buffer_deinit) struct buffer json = { 0 };
	struct id_owners owners = { 0 };
	struct firefox_frames frames = list_frames(profile);
	bool in_time = weighs_time(profile);
	const char *separator = "";
	for (uint32_t track = 1; track < profile->tracks.count; track++) {
		SCOPED(tables_deinit)
		struct thread_tables tables = { profile, frames.all.items,
						prefix_tree_make(profile, frames.of_site) };
		for (uint32_t i = moments.starts[track]; i < moments.starts[track + 1]; i++)
			add_moment(&tables, &profile->moments.items[moments.order[i]], in_time);
		if (!tables.samples.count)
			continue;
		json.size = 0;
		json_open(&json, NULL, '{');
		put_identity(&json, &tables, track, &owners);
		put_tables(&json, &tables, in_time);
		json_close(&json, '}');
		fprintf(out, "%s%s", separator, buffer_text(&json));
		separator = ",\n";
	}
	interned_deinit(&frames.all);
	free(frames.of_site);
	id_map_deinit(&owners.pids);
	id_map_deinit(&owners.tids);
}

void firefox_write(FILE *out, const struct export_data *data)
{
	SCOPED(buffer_deinit) struct buffer json = { 0 };
	json_open(&json, NULL, '{');
	put_meta(&json, data);
	put_libraries(&json, data->profile);
	json_open(&json, "threads", '[');
	fputs(buffer_text(&json), out);
	write_threads(out, data->profile);
	fputs("]}\n", out);
}
