#include "format/file/reader.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "format/file/data_file.h"
#include "format/file/extras.h"
#include "format/file/features.h"
#include "format/file/file_header.h"
#include "format/records/side_records.h"

enum { MAX_PARTS = 4096, MAX_SECTIONS = 1024, MAX_READ_AHEAD = 1 << 17 };

// A folder has several files, which are merged by time.
struct part {
	struct data_file *file;
	struct record head; // Its next record, if `has_head`.
	bool has_head, ended;
	char fault[64]; // The text of one that names its record.
};

struct reader {
	struct source source;
	struct notes *notes;
	VECTOR(struct part) parts;
	// Records that were read but not yet handed out. Each holds its chunk.
	VECTOR(struct record) queue;
	size_t queue_next;
	size_t sections; // Those that came in records.
	bool noted_unknown_type, noted_unknown_event;
};

static struct reader *reader_of(const struct source *source)
{
	return CONTAINER_OF(source, struct reader, source);
}

static void enqueue(struct reader *reader, const struct record *record)
{
	chunk_hold(record->chunk);
	vector_push(&reader->queue, *record);
}

static void clear_queue(struct reader *reader)
{
	vector_for_each(record, &reader->queue)
		chunk_drop(record->chunk);
	reader->queue.count = reader->queue_next = 0;
}

static void apply_event_update(struct recording *recording, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	const struct event_desc *event = recording_find_event(recording, cursor_u64(&body));
	const char *name = cursor_string(&body);
	if (kind == EVENT_UPDATE_NAME && event && *name)
		event_desc_rename(recording->events.items[event->index], name);
}

static void apply_simpleperf_ids(struct recording *recording, struct cursor body)
{
	for (uint64_t left = cursor_u64(&body); left && !body.failed; left--) {
		uint64_t index = cursor_u64(&body);
		uint64_t id = cursor_u64(&body);
		if (!body.failed && index < recording->events.count)
			recording_add_id(recording, recording->events.items[index], id);
	}
}

// A short section can touch every event, so their number is limited.
static struct error *apply_section(struct reader *reader, const struct record *record)
{
	if (++reader->sections > MAX_SECTIONS)
		return error_create(0, "more header sections than the limit of %d", MAX_SECTIONS);
	struct cursor section = record_cursor(record);
	uint64_t id = FEATURE_TRACING_DATA;
	if (record->type == RECORD_HEADER_FEATURE)
		id = cursor_u64(&section);
	else
		section = cursor_make(record->body + record->size, record_trailer_size(record),
				      record->swap);
	feature_decode(reader->source.recording, id, section, reader->source.name, reader->notes);
	return NULL;
}

// Queues the extras that are to be handed out.
static struct error *apply_extras(struct reader *reader, const struct record *carrier)
{
	struct recording *recording = reader->source.recording;
	struct cursor extras;
	if (!extras_open(recording, carrier, reader->source.name, reader->notes, &extras))
		return NULL;
	while (extras.left) {
		struct record extra;
		struct error *err = record_parse(recording, &extras, &extra);
		if (err)
			return err;
		extra.chunk = carrier->chunk;
		extra.file_offset = carrier->file_offset;
		if (extra.type == RECORD_COMMAND_LINE || extra.type == RECORD_SYMBOLS ||
		    extra.type == RECORD_FUNCTION || extra.type == RECORD_SPAN ||
		    extra.type == RECORD_SYSCALL || extra.type == RECORD_HEAP_RELEASE)
			enqueue(reader, &extra);
		else if (extra.type == RECORD_HEADER_FEATURE)
			err = apply_section(reader, &extra);
		else if (!extras_apply(recording, &extra))
			err = error_create(0, "the description of an event is damaged");
		if (err)
			return err;
	}
	return NULL;
}

static bool is_known_type(uint32_t type)
{
	return record_type_name(type) ||
	       (type >= RECORD_SIMPLEPERF_FIRST && type <= RECORD_SIMPLEPERF_LAST);
}

// Takes in what a record says about the recording as a whole.
static struct error *apply(struct reader *reader, const struct record *record)
{
	struct recording *recording = reader->source.recording;
	struct cursor body = record_cursor(record);
	switch (record->type) {
	case RECORD_HEADER_ATTR:
		// A file that was made from a pipe may repeat the events of its header.
		return recording->layout.pipe ? file_header_read_attr_record(recording, body) :
						NULL;
	case RECORD_HEADER_BUILD_ID:
		return build_id_record_decode(recording, record->misc, body) ?
			       NULL :
			       error_create(0, "a build id is incomplete");
	case RECORD_HEADER_TRACING_DATA:
	case RECORD_HEADER_FEATURE:
		return apply_section(reader, record);
	case RECORD_EVENT_UPDATE:
		apply_event_update(recording, body);
		return NULL;
	case RECORD_AUXTRACE_INFO:
		recording->has_hardware_trace = true;
		return NULL;
	case RECORD_SIMPLEPERF_EVENT_ID:
		apply_simpleperf_ids(recording, body);
		return NULL;
	case RECORD_HEADER_EVENT_TYPE:
		return apply_extras(reader, record);
	default:
		if (!is_known_type(record->type) && !reader->noted_unknown_type) {
			reader->noted_unknown_type = true;
			notes_add(
				reader->notes,
				"%s: records of unknown types are skipped, the first at offset %#" PRIx64,
				reader->source.name, record->file_offset);
		}
		return NULL;
	}
}

static void note_unknown_event(struct reader *reader, const struct record *sample)
{
	if (!reader->noted_unknown_event)
		notes_add(
			reader->notes,
			"%s: samples of events that it does not describe are skipped, the first at offset %#" PRIx64,
			reader->source.name, sample->file_offset);
	reader->noted_unknown_event = true;
}

// Junk may begin in the middle of a record, whose header is then still good.
static bool ends_in_junk(const struct recording *recording, const struct record *record)
{
	enum { PERIOD_BITS = 48 }; // Three days, in ns.
	if (!record->event)
		return false;
	struct sample_fields fields = { 0 };
	struct side_record side;
	SCOPED(error_release)
	struct error *err = record->type == PERF_RECORD_SAMPLE ?
				    sample_fields_decode(recording, record, &fields) :
				    side_record_decode(record, &side);
	return err || fields.period >> PERIOD_BITS;
}

static const char *describe_junk(struct part *part, uint32_t type)
{
	snprintf(part->fault, sizeof part->fault, "a record of type %s (%u) ends in junk",
		 record_type_name(type) ?: "unknown", type);
	return part->fault;
}

// Sets *out to a part's next record, or to RECORD_END.
static struct error *read_part(struct reader *reader, struct part *part, struct record *out)
{
	struct recording *recording = reader->source.recording;
	struct record_stream *records = &part->file->records;
	while (!part->ended && record_stream_next(records, out)) {
		if (!record_identify(recording, out))
			records->fault = "a sample is too short for its event";
		else if (record_stream_faces_junk(records) && ends_in_junk(recording, out))
			records->fault = describe_junk(part, out->type);
		if (records->fault) {
			records->fault_offset = out->file_offset;
			break;
		}
		if (out->type != PERF_RECORD_SAMPLE || out->event)
			return NULL;
		note_unknown_event(reader, out);
	}
	*out = (struct record){ .type = RECORD_END };
	if (part->ended)
		return NULL;
	part->ended = true;
	return data_file_finish(part->file, recording, reader->notes);
}

// A round speaks only of its own file, so none is passed on from a folder.
static struct error *read_oldest(struct reader *reader, struct record *out)
{
	struct part *oldest = NULL;
	vector_for_each(part, &reader->parts) {
		while (!part->has_head) {
			struct error *err = read_part(reader, part, &part->head);
			if (err)
				return err;
			part->has_head = part->head.type != RECORD_FINISHED_ROUND;
		}
		if (!part->ended && (!oldest || part->head.time_ns < oldest->head.time_ns))
			oldest = part;
	}
	*out = oldest ? oldest->head : (struct record){ .type = RECORD_END };
	if (oldest)
		oldest->has_head = false;
	return NULL;
}

// Extras that the record holds are added to the queue.
static struct error *read_record(struct reader *reader, struct record *out)
{
	struct error *err = reader->parts.count == 1 ? read_part(reader, reader->parts.items, out) :
						       read_oldest(reader, out);
	if (err || out->type <= RECORD_CALLCHAIN_DEFERRED)
		return err;
	return error_wrap(apply(reader, out), "%s is damaged at offset %#" PRIx64,
			  reader->source.name, out->file_offset);
}

static struct error *reader_next(struct source *source, struct record *out)
{
	struct reader *reader = reader_of(source);
	if (reader->queue_next == reader->queue.count) {
		if (reader->queue.count)
			clear_queue(reader);
		struct error *err = read_record(reader, out);
		if (err || !reader->queue.count)
			return err;
		enqueue(reader, out);
	}
	*out = reader->queue.items[reader->queue_next++];
	return NULL;
}

static bool is_description(uint32_t type)
{
	return (type >= RECORD_HEADER_ATTR && type <= RECORD_HEADER_BUILD_ID) ||
	       type == RECORD_ID_INDEX ||
	       (type >= RECORD_EVENT_UPDATE && type <= RECORD_HEADER_FEATURE);
}

// Takes in the records that stand in for a header, so that commands can look at the events before
// the first sample.
static struct error *read_ahead(struct reader *reader)
{
	for (bool more = true; more && reader->queue.count < MAX_READ_AHEAD;) {
		struct record record;
		struct error *err = read_record(reader, &record);
		if (err || record.type == RECORD_END)
			return err;
		enqueue(reader, &record);
		more = is_description(record.type);
	}
	return NULL;
}

static double reader_progress(const struct source *source)
{
	double done = 0, total = 0;
	vector_for_each(part, &reader_of(source)->parts) {
		done += (double)part->file->records.bytes.offset;
		total += (double)part->file->records.bytes.end;
	}
	return total > 0 ? done / total : -1;
}

static void reader_destroy(struct source *source)
{
	struct reader *reader = reader_of(source);
	clear_queue(reader);
	vector_deinit(&reader->queue);
	vector_for_each(part, &reader->parts)
		data_file_destroy(part->file);
	vector_deinit(&reader->parts);
	recording_destroy(source->recording);
	free(reader);
}

static struct error *open_main_part(struct reader *reader, const char *path, bool force)
{
	struct data_file *file = NULL;
	struct error *err =
		data_file_open(path, force, reader->source.recording, reader->notes, &file);
	if (err)
		return err;
	vector_push(&reader->parts, (struct part){ .file = file });
	reader->source.name = file->path;
	return NULL;
}

// `data` has the header and what perf made up; each of its threads wrote a `data.N`.
static struct error *open_folder(struct reader *reader, const char *folder, bool force)
{
	SCOPED(memory_release) char *main_path = string_printf("%s/data", folder);
	struct stat status;
	if (stat(main_path, &status) != 0 || !S_ISREG(status.st_mode))
		return error_hint(error_create(0, "%s is a folder, and not a recording", folder),
				  "name a perf.data file with -i");
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	struct error *err = open_main_part(reader, main_path, force);
	if (!err)
		err = file_list_folder(folder, &names);
	for (size_t i = 0; !err && i < names.count; i++) {
		const char *name = names.items[i];
		if (!text_starts_with(name, "data.") || name[5 + strspn(name + 5, "0123456789")])
			continue;
		if (reader->parts.count > MAX_PARTS)
			return error_create(0, "%s has more parts than the limit of %d", folder,
					    MAX_PARTS);
		SCOPED(memory_release) char *path = string_printf("%s/%s", folder, name);
		struct data_file *file = NULL;
		err = data_file_open_part(path, force, reader->source.recording->layout.swap,
					  &file);
		if (!err)
			vector_push(&reader->parts, (struct part){ .file = file });
	}
	return err;
}

struct error *reader_open(const char *path, bool force, struct notes *notes, struct source **out)
{
	struct reader *reader = NEW(struct reader);
	reader->notes = notes;
	reader->source = (struct source){ .recording = recording_create(),
					  .next = reader_next,
					  .progress = reader_progress,
					  .destroy = reader_destroy };
	SCOPED(source_release) struct source *source = &reader->source;
	struct stat status;
	bool is_folder =
		!text_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	struct error *err =
		is_folder ? open_folder(reader, path, force) : open_main_part(reader, path, force);
	if (!err)
		err = read_ahead(reader);
	if (!err)
		*out = TAKE(source);
	return err;
}
