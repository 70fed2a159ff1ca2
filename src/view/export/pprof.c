// Messages that follow one another in a file count as one, with their lists joined. So each row is
// written as a profile of its own, and a large profile never has to be in memory as a message.
#include "view/export/pprof.h"

#include "base/text.h"
#include "format/heap.h"
#include "view/export/pprof.pb-c.h"

enum { MAX_LABELS = 5 + LABEL_COUNT };

enum column_kind { COLUMN_COUNT, COLUMN_PERIOD, COLUMN_TIME, COLUMN_WALL };

// One of the values that every sample has.
struct column {
	enum column_kind kind;
	const struct profile_event *event; // For COLUMN_COUNT and COLUMN_PERIOD.
	Pprof__ValueType type;
};

// In pprof a function has one file; a function of the profile may have lines in several.
struct function_in_file {
	uint32_t function, file;
};

struct pprof_writer {
	FILE *out;
	const struct export_data *data;
	const struct profile *profile;
	struct string_table strings;
	VECTOR(struct column) columns;
	INTERNED(struct function_in_file) functions;
	struct buffer packed;
};

static void writer_deinit(struct pprof_writer *w)
{
	string_table_deinit(&w->strings);
	vector_deinit(&w->columns);
	interned_deinit(&w->functions);
	buffer_deinit(&w->packed);
}

static uint32_t string_id(struct pprof_writer *w, const char *text)
{
	return string_table_id(&w->strings, text ? text : "");
}

static void write_piece(struct pprof_writer *w, Pprof__Profile *piece)
{
	piece->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	w->packed.size = 0;
	pprof__profile__pack(piece,
			     buffer_extend(&w->packed, pprof__profile__get_packed_size(piece)));
	fwrite(w->packed.bytes, 1, w->packed.size, w->out);
}

static void add_column(struct pprof_writer *w, enum column_kind kind,
		       const struct profile_event *event, const char *name)
{
	static const char *const units[] = {
		[UNIT_COUNT] = "count", [UNIT_NS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};
	enum event_unit unit = kind == COLUMN_COUNT  ? UNIT_COUNT :
			       kind == COLUMN_PERIOD ? event->desc->unit :
						       UNIT_NS;
	struct column column = { kind, event, PPROF__VALUE_TYPE__INIT };
	column.type.type = string_id(w, name);
	column.type.unit = string_id(w, units[unit]);
	vector_push(&w->columns, column);
}

// The names by which pprof and the stores know a CPU profile and a heap profile.
static const char *column_name(const struct profile_event *event)
{
	if (heap_event_kind(event->desc))
		return heap_event_kind(event->desc) == HEAP_ALLOC ? "alloc_space" : "inuse_space";
	if (event->role == EVENT_RUNNING && event->desc->unit == UNIT_NS)
		return "cpu";
	return event->role == EVENT_WAITING ? "off_cpu" : event->desc->name;
}

static void add_event_columns(struct pprof_writer *w, const struct profile_event *event)
{
	const char *name = column_name(event);
	SCOPED(memory_release) char *count_name = string_printf("%s_samples", name);
	add_column(w, COLUMN_COUNT, event, w->columns.count ? count_name : "samples");
	add_column(w, COLUMN_PERIOD, event, name);
	if (event == profile_running_event(w->profile) && event->desc->unit != UNIT_NS)
		add_column(w, COLUMN_TIME, event, "cpu");
}

static void choose_columns(struct pprof_writer *w)
{
	const struct profile_event *main = export_main_event(w->profile);
	if (!main) {
		add_column(w, COLUMN_COUNT, NULL, "samples");
		add_column(w, COLUMN_TIME, NULL, "cpu");
		return;
	}
	add_event_columns(w, main);
	vector_for_each(event, &w->profile->events)
		if (event != main)
			add_event_columns(w, event);
	if (main->role == EVENT_RUNNING && profile_find_event(w->profile, EVENT_WAITING))
		add_column(w, COLUMN_WALL, NULL, "wall");
}

static void write_header(struct pprof_writer *w)
{
	vector_for_each(column, &w->columns) {
		Pprof__ValueType *type = &column->type;
		write_piece(w, &(Pprof__Profile){ .n_sample_types = 1, .sample_types = &type });
	}
	vector_for_each(part, &w->data->parts) {
		int64_t comment = string_id(w, part->why_empty ? part->why_empty : part->health);
		write_piece(w, &(Pprof__Profile){ .n_comments = 1, .comments = &comment });
	}
	struct column *weight = &w->columns.items[1], *shown = weight;
	// One kind of a hybrid CPU's cores is not the whole; the column of time, next to it, is.
	vector_for_each(event, &w->profile->events)
		if (event->role == EVENT_RUNNING && event != weight->event)
			shown = weight + 1;
	write_piece(w, &(Pprof__Profile){
			       .time_ns = (int64_t)w->data->began_ns,
			       .duration_ns = (int64_t)w->profile->end_ns,
			       .period_type = &weight->type,
			       .period = weight->event ? (int64_t)(weight->event->period /
								   weight->event->count) :
							 1,
			       .default_sample_type = shown->type.type,
		       });
}

static uint64_t value_of(const struct column *column, const struct profile_event *event,
			 const struct profile_entry *entry)
{
	if (column->kind == COLUMN_WALL ? event->role == EVENT_OTHER :
	    column->kind == COLUMN_TIME ? event->role != EVENT_RUNNING :
					  event != column->event)
		return 0;
	return column->kind == COLUMN_COUNT  ? entry->count :
	       column->kind == COLUMN_PERIOD ? entry->period :
					       event_time_ns(event, entry->period);
}

struct labels {
	Pprof__Label rows[MAX_LABELS], *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct pprof_writer *w, struct labels *labels, const char *key,
		      const char *text, int64_t number)
{
	Pprof__Label *label = &labels->rows[labels->count];
	pprof__label__init(label);
	label->key = string_id(w, key);
	label->text = string_id(w, text);
	label->number = number;
	labels->pointers[labels->count++] = label;
}

static void label_entry(struct pprof_writer *w, const struct profile_entry *entry,
			struct labels *labels)
{
	const struct profile *profile = w->profile;
	const struct profile_thread *thread = &profile->threads.items[entry->thread];
	add_label(w, labels, "thread", thread->comm, 0);
	add_label(w, labels, "process", profile->processes.items[thread->process].comm, 0);
	add_label(w, labels, "pid", NULL, thread->pid);
	add_label(w, labels, "tid", NULL, thread->tid);
	// As texts, since readers drop a label whose number is 0.
	for (enum label label = 0; label < LABEL_COUNT; label++) {
		const struct label_value *value = profile_label(profile, entry, label);
		if (value && label_specs[label].export_name)
			add_label(w, labels, label_specs[label].export_name,
				  label_value_text(value, &w->packed), 0);
	}
	if (entry->waker_kind != WAKER_NONE)
		add_label(w, labels, "waker", profile_waker_name(profile, entry), 0);
}

static void write_samples(struct pprof_writer *w)
{
	const struct profile *profile = w->profile;
	const struct profile_stack *stacks = profile->stacks.items;
	SCOPED(vector_release) u64_vector locations = { 0 };
	SCOPED(memory_release) int64_t *values = memory_alloc(w->columns.count, sizeof *values);
	vector_for_each(entry, &profile->entries) {
		locations.count = 0;
		for (uint32_t stack = entry->stack; stack; stack = stacks[stack].caller)
			vector_push(&locations, stacks[stack].frame);
		for (size_t i = 0; i < w->columns.count; i++)
			values[i] = (int64_t)value_of(&w->columns.items[i],
						      &profile->events.items[entry->event], entry);
		struct labels labels = { 0 };
		label_entry(w, entry, &labels);

		Pprof__Sample sample = PPROF__SAMPLE__INIT, *pointer = &sample;
		sample.n_location_ids = locations.count;
		sample.location_ids = locations.items;
		sample.n_values = w->columns.count;
		sample.values = values;
		sample.n_labels = labels.count;
		sample.labels = labels.pointers;
		write_piece(w, &(Pprof__Profile){ .n_samples = 1, .samples = &pointer });
	}
}

// The id of a frame's binary, or 0.
static uint32_t mapping_of(const struct profile *profile, uint32_t frame)
{
	const struct profile_binary *binary =
		profile->functions.items[profile_frame_function(profile, frame)].binary;
	return binary ? binary->id : 0;
}

// Readers take the first mapping for the program itself.
static uint32_t find_program(const struct profile *profile)
{
	SCOPED(memory_release)
	size_t *frames = memory_alloc(profile->binaries.count, sizeof *frames);
	uint32_t best = 0;
	for (size_t id = 1; id < profile->frames.count; id++) {
		uint32_t binary = mapping_of(profile, id);
		if (binary_is_program(profile->binaries.items[binary]) &&
		    ++frames[binary] > frames[best])
			best = binary;
	}
	return best;
}

// One mapping serves every process: its addresses are the binary's offsets.
static void write_mappings(struct pprof_writer *w)
{
	const struct profile *profile = w->profile;
	SCOPED(memory_release)
	Pprof__Mapping *mappings = memory_alloc(profile->binaries.count, sizeof *mappings);
	for (size_t id = 1; id < profile->binaries.count; id++) {
		const struct profile_binary *binary = profile->binaries.items[id];
		pprof__mapping__init(&mappings[id]);
		mappings[id].id = id;
		mappings[id].path = string_id(w, binary->path);
		mappings[id].build_id = string_id(w, binary->build_id);
		mappings[id].has_functions = true;
		mappings[id].memory_start = binary_kind_is_file(binary->kind) ? 0 : UINT64_MAX;
	}
	for (size_t id = 1; id < profile->frames.count; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		Pprof__Mapping *mapping = &mappings[mapping_of(profile, id)];
		mapping->memory_start = MIN(mapping->memory_start, frame->offset);
		mapping->memory_limit = MAX(mapping->memory_limit, frame->offset + 1);
		if (profile->sites.items[frame->first_site].line)
			mapping->has_files = mapping->has_lines = mapping->has_inlined_frames =
				true;
	}
	SCOPED(vector_release) VECTOR(Pprof__Mapping *) ordered = { 0 };
	uint32_t program = find_program(profile);
	if (program)
		vector_push(&ordered, &mappings[program]);
	for (size_t id = 1; id < profile->binaries.count; id++)
		if (id != program)
			vector_push(&ordered, &mappings[id]);
	write_piece(w, &(Pprof__Profile){ .n_mappings = ordered.count, .mappings = ordered.items });
}

static void write_locations(struct pprof_writer *w)
{
	const struct profile *profile = w->profile;
	const struct profile_site *sites = profile->sites.items;
	SCOPED(memory_release)
	Pprof__Line *lines = memory_alloc(profile->sites.count, sizeof *lines);
	for (size_t id = 1; id < profile->sites.count; id++) {
		struct function_in_file function = { sites[id].function,
						     string_id(w, sites[id].file) };
		pprof__line__init(&lines[id]);
		lines[id].function_id = 1 + intern(&w->functions, function);
		lines[id].line = sites[id].line;
	}
	SCOPED(vector_release) VECTOR(Pprof__Line *) chain = { 0 };
	for (size_t id = 1; id < profile->frames.count; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		chain.count = 0;
		for (uint32_t i = 0; i < frame->site_count; i++)
			vector_push(&chain, &lines[frame->first_site + i]);
		Pprof__Location location = PPROF__LOCATION__INIT, *pointer = &location;
		location.id = id;
		location.mapping_id = mapping_of(profile, id);
		location.address = frame->offset;
		location.n_lines = chain.count;
		location.lines = chain.items;
		write_piece(w, &(Pprof__Profile){ .n_locations = 1, .locations = &pointer });
	}
}

static void write_functions(struct pprof_writer *w)
{
	for (size_t i = 0; i < w->functions.count; i++) {
		const struct profile_function *named =
			&w->profile->functions.items[w->functions.items[i].function];
		Pprof__Function function = PPROF__FUNCTION__INIT, *pointer = &function;
		function.id = i + 1;
		function.name = string_id(w, named->name);
		function.symbol =
			string_id(w, named->symbol && !named->inlined ? named->symbol->name : NULL);
		function.file = w->functions.items[i].file;
		function.start_line = named->start_line;
		write_piece(w, &(Pprof__Profile){ .n_functions = 1, .functions = &pointer });
	}
}

void pprof_write(FILE *out, const struct export_data *data)
{
	SCOPED(writer_deinit) struct pprof_writer w = { out, data, data->profile };
	string_id(&w, ""); // The format wants it first.
	choose_columns(&w);
	write_header(&w);
	write_samples(&w);
	write_mappings(&w);
	write_locations(&w);
	write_functions(&w);
	write_piece(&w, &(Pprof__Profile){ .n_strings = w.strings.strings.count,
					   .strings = (char **)w.strings.strings.items });
}
