// Messages that follow one another in a file count as one, with their lists joined. So each row is
// written as a profile of its own, and a large profile never has to be in memory as a message.
#include "view/export/pprof.h"

#include "base/text.h"
#include "view/export/pprof.pb-c.h"

enum { MAX_LABELS = 6 };

enum column_kind { COLUMN_COUNT, COLUMN_PERIOD, COLUMN_TIME, COLUMN_WALL };

// One of the values that every sample has.
struct column {
	enum column_kind kind;
	const struct collection_event *event; // NULL for COLUMN_WALL.
	Pprof__ValueType type;
};

// In pprof a function has one file; a function of the collection may have lines in several.
struct function_in_file {
	uint32_t function, file;
};

struct pprof_writer {
	FILE *out;
	const struct collection *collection;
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
		       const struct collection_event *event, const char *name)
{
	bool is_time = kind != COLUMN_COUNT && (kind != COLUMN_PERIOD || event->is_time);
	struct column column = { kind, event, PPROF__VALUE_TYPE__INIT };
	column.type.type = string_id(w, name);
	column.type.unit = string_id(w, is_time ? "nanoseconds" : "count");
	vector_push(&w->columns, column);
}

// "samples" and "cpu" are the names by which the stores know a CPU profile.
static void add_event_columns(struct pprof_writer *w, const struct collection_event *event)
{
	const char *name = event->role == EVENT_WAITING			  ? "off_cpu" :
			   event->role == EVENT_RUNNING && event->is_time ? "cpu" :
									    event->name;
	SCOPED(memory_release) char *count_name = string_printf("%s_samples", name);
	add_column(w, COLUMN_COUNT, event, w->columns.count ? count_name : "samples");
	add_column(w, COLUMN_PERIOD, event, name);
	if (event->role == EVENT_RUNNING && !event->is_time && event->time_ns > 0)
		add_column(w, COLUMN_TIME, event, "cpu");
}

static void choose_columns(struct pprof_writer *w)
{
	const struct collection_event *main = collection_main_event(w->collection);
	if (!main) {
		add_column(w, COLUMN_COUNT, NULL, "samples");
		add_column(w, COLUMN_TIME, NULL, "cpu");
		return;
	}
	add_event_columns(w, main);
	vector_for_each(event, &w->collection->events)
		if (event != main)
			add_event_columns(w, event);
	if (main->role == EVENT_RUNNING && collection_find_event(w->collection, EVENT_WAITING))
		add_column(w, COLUMN_WALL, NULL, "wall");
}

static void write_header(struct pprof_writer *w)
{
	vector_for_each(column, &w->columns) {
		Pprof__ValueType *type = &column->type;
		write_piece(w, &(Pprof__Profile){ .n_sample_types = 1, .sample_types = &type });
	}
	vector_for_each(part, &w->collection->parts) {
		int64_t comment = string_id(w, part->why_empty ? part->why_empty : part->health);
		write_piece(w, &(Pprof__Profile){ .n_comments = 1, .comments = &comment });
	}
	struct column *weight = &w->columns.items[1];
	write_piece(w, &(Pprof__Profile){
			       .time_ns = (int64_t)w->collection->began_ns,
			       .duration_ns = (int64_t)w->collection->duration_ns,
			       .period_type = &weight->type,
			       .period = weight->event ? (int64_t)(weight->event->period /
								   weight->event->count) :
							 1,
			       .default_sample_type = weight->type.type,
		       });
}

static uint64_t value_of(const struct column *column, const struct collection_event *event,
			 const struct collection_entry *entry)
{
	if (column->kind == COLUMN_WALL ? event->role == EVENT_OTHER : event != column->event)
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

static void label_entry(struct pprof_writer *w, const struct collection_entry *entry,
			struct labels *labels)
{
	const struct collection *collection = w->collection;
	const struct collection_thread *thread = &collection->threads.items[entry->thread];
	const struct collection_track *track = &collection->tracks.items[thread->track];
	add_label(w, labels, "thread", thread->comm, 0);
	add_label(w, labels, "process", collection->processes.items[track->process].comm, 0);
	add_label(w, labels, "pid", NULL, thread->pid);
	add_label(w, labels, "tid", NULL, track->tid);
	if (entry->reason != WAIT_NONE)
		add_label(w, labels, "wait", wait_reason_name(entry->reason), 0);
	if (entry->waker_kind != WAKER_NONE)
		add_label(w, labels, "waker", collection_waker_name(collection, entry), 0);
}

static void write_samples(struct pprof_writer *w)
{
	const struct collection *collection = w->collection;
	const struct profile_stack *stacks = collection->stacks.items;
	SCOPED(vector_release) u64_vector locations = { 0 };
	SCOPED(memory_release) int64_t *values = memory_alloc(w->columns.count, sizeof *values);
	vector_for_each(entry, &collection->entries) {
		locations.count = 0;
		for (uint32_t stack = entry->stack; stack; stack = stacks[stack].caller)
			vector_push(&locations, stacks[stack].frame);
		for (size_t i = 0; i < w->columns.count; i++)
			values[i] =
				(int64_t)value_of(&w->columns.items[i],
						  &collection->events.items[entry->event], entry);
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

// Readers take the first mapping for the program itself.
static uint32_t find_program(const struct collection *collection)
{
	SCOPED(memory_release)
	size_t *frames = memory_alloc(collection->binaries.count, sizeof *frames);
	uint32_t best = 0;
	vector_for_each(frame, &collection->frames)
		if (frame->binary &&
		    binary_is_program(&collection->binaries.items[frame->binary]) &&
		    ++frames[frame->binary] > frames[best])
			best = frame->binary;
	return best;
}

// One mapping serves every process: its addresses are the binary's offsets.
static void write_mappings(struct pprof_writer *w)
{
	const struct collection *collection = w->collection;
	SCOPED(memory_release)
	Pprof__Mapping *mappings = memory_alloc(collection->binaries.count, sizeof *mappings);
	for (size_t id = 1; id < collection->binaries.count; id++) {
		const struct collection_binary *binary = &collection->binaries.items[id];
		pprof__mapping__init(&mappings[id]);
		mappings[id].id = id;
		mappings[id].path = string_id(w, binary->path);
		mappings[id].build_id = string_id(w, binary->build_id);
		mappings[id].has_functions = true;
		mappings[id].memory_start = binary_kind_is_file(binary->kind) ? 0 : UINT64_MAX;
	}
	vector_for_each(frame, &collection->frames) {
		Pprof__Mapping *mapping = &mappings[frame->binary];
		mapping->memory_start = MIN(mapping->memory_start, frame->offset);
		mapping->memory_limit = MAX(mapping->memory_limit, frame->offset + 1);
		if (collection->sites.items[frame->site].line)
			mapping->has_files = mapping->has_lines = mapping->has_inlined_frames =
				true;
	}
	SCOPED(vector_release) VECTOR(Pprof__Mapping *) ordered = { 0 };
	uint32_t program = find_program(collection);
	if (program)
		vector_push(&ordered, &mappings[program]);
	for (size_t id = 1; id < collection->binaries.count; id++)
		if (id != program)
			vector_push(&ordered, &mappings[id]);
	write_piece(w, &(Pprof__Profile){ .n_mappings = ordered.count, .mappings = ordered.items });
}

static void write_locations(struct pprof_writer *w)
{
	const struct collection *collection = w->collection;
	const struct collection_site *sites = collection->sites.items;
	SCOPED(memory_release)
	Pprof__Line *lines = memory_alloc(collection->sites.count, sizeof *lines);
	for (size_t id = 1; id < collection->sites.count; id++) {
		struct function_in_file function = { sites[id].function,
						     string_id(w, sites[id].file) };
		pprof__line__init(&lines[id]);
		lines[id].function_id = 1 + intern(&w->functions, function);
		lines[id].line = sites[id].line;
	}
	SCOPED(vector_release) VECTOR(Pprof__Line *) chain = { 0 };
	for (size_t id = 1; id < collection->frames.count; id++) {
		const struct collection_frame *frame = &collection->frames.items[id];
		chain.count = 0;
		for (uint32_t site = frame->site; site; site = sites[site].inlined_into)
			vector_push(&chain, &lines[site]);
		Pprof__Location location = PPROF__LOCATION__INIT, *pointer = &location;
		location.id = id;
		location.mapping_id = frame->binary;
		location.address = frame->offset;
		location.n_lines = chain.count;
		location.lines = chain.items;
		write_piece(w, &(Pprof__Profile){ .n_locations = 1, .locations = &pointer });
	}
}

static void write_functions(struct pprof_writer *w)
{
	for (size_t i = 0; i < w->functions.count; i++) {
		const struct collection_function *named =
			&w->collection->functions.items[w->functions.items[i].function];
		Pprof__Function function = PPROF__FUNCTION__INIT, *pointer = &function;
		function.id = i + 1;
		function.name = string_id(w, named->name);
		function.symbol = string_id(w, named->symbol);
		function.file = w->functions.items[i].file;
		write_piece(w, &(Pprof__Profile){ .n_functions = 1, .functions = &pointer });
	}
}

void pprof_write(FILE *out, const struct collection *collection)
{
	SCOPED(writer_deinit) struct pprof_writer w = { out, collection };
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
