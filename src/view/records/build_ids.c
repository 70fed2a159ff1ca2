#include "view/records/build_ids.h"

#include "base/containers/string_table.h"
#include "base/text.h"

struct listing {
	struct sink sink;
	struct id_map sampled; // Binary ids.
	VECTOR(struct binary *) binaries;
	struct string_table lines;
};

static void add_line(struct listing *listing, const struct build_id *id, const char *path)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	buffer_printf(&line, "%-*s ", 2 * BUILD_ID_MAX, build_id_format(id).text);
	text_put_printable(&line, path);
	if (id->size)
		string_table_id(&listing->lines, buffer_text(&line));
}

static struct error *note_sample(struct sink *sink, const struct sample *sample)
{
	struct listing *listing = CONTAINER_OF(sink, struct listing, sink);
	struct binary *binary = sample->leaf.binary;
	if (binary && !id_map_put(&listing->sampled, binary_id(binary))->number++)
		vector_push(&listing->binaries, binary);
	return NULL;
}

// The recording's table comes first, and then the ids that only mapping records have.
static void add_lines(struct listing *listing, const struct recording *recording, bool only_sampled)
{
	SCOPED(string_table_deinit) struct string_table paths = { 0 };
	vector_for_each(binary, &listing->binaries)
		string_table_id(&paths, binary_desc(*binary)->path);
	size_t sampled = paths.strings.count;
	vector_for_each(entry, &recording->build_ids)
		if (!only_sampled || string_table_id(&paths, entry->path) < sampled)
			add_line(listing, &entry->id, entry->path);
	vector_for_each(binary, &listing->binaries)
		add_line(listing, &binary_desc(*binary)->build_id, binary_desc(*binary)->path);
}

struct error *build_ids_print(FILE *out, struct pipeline *pipeline, bool only_sampled)
{
	const struct recording *recording = pipeline_recording(pipeline);
	struct listing listing = { .sink = { .ignores_names = true, .sample = note_sample } };
	struct error *err = NULL;
	if (only_sampled || recording->layout.pipe || !recording->build_ids.count)
		err = pipeline_run(pipeline, &listing.sink);
	add_lines(&listing, recording, only_sampled);
	vector_for_each(line, &listing.lines.strings)
		fprintf(out, "%s\n", *line);
	id_map_deinit(&listing.sampled);
	vector_deinit(&listing.binaries);
	string_table_deinit(&listing.lines);
	return err;
}
