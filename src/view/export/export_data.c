#include "view/export/export_data.h"

#include "base/text.h"
#include "base/units.h"
#include "view/health_text.h"

// The one process that all others stem from, or else the recorder's own command line.
static const char *describe_command(struct profile *to, const struct profile *from)
{
	const struct profile_process *root = NULL;
	size_t roots = 0;
	for (size_t id = 1; id < from->processes.count; id++)
		if (!from->processes.items[id].parent) {
			root = &from->processes.items[id];
			roots++;
		}
	if (roots == 1 && root->command_line)
		return profile_keep_printable(to, root->command_line);
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	vector_for_each(word, &from->recording->host.command_line)
		buffer_printf(&line, "%s%s", line.size ? " " : "",
			      line.size ? *word : text_basename(*word));
	return profile_keep_printable(to, line.size  ? buffer_text(&line) :
					  roots == 1 ? root->comm :
						       NULL);
}

static const char *describe_machine(struct profile *to, const struct profile *from)
{
	const struct host_desc *host = &from->recording->host;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (host->cpus_online)
		buffer_printf(&text, "%u × %s", host->cpus_online,
			      host->cpu_desc ? host->cpu_desc : "CPU");
	if (host->os_release)
		buffer_printf(&text, "%sLinux %s", text.size ? ", " : "", host->os_release);
	return profile_keep_printable(to, buffer_text(&text));
}

static const char *explain_empty(struct profile *to, const struct recording *recording)
{
	uint64_t samples = recording->health.samples;
	SCOPED(memory_release)
	char *text = samples ? string_printf("the chosen event and filters leave none of the "
					     "recording's %s samples",
					     format_count(samples).text) :
			       health_explain_empty(recording);
	return profile_keep_printable(to, text);
}

static void describe_health(struct profile *to, const struct recording *recording,
			    struct export_part *part)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	health_put_line(&line, recording);
	part->health = profile_keep_printable(to, buffer_text(&line));
	health_warnings(recording, &part->warnings);

	SCOPED(memory_release) char *details = NULL;
	size_t size;
	FILE *stream = open_memstream(&details, &size);
	if (!stream)
		abort(); // Out of memory.
	health_print(stream, recording);
	fclose(stream);
	text_split(details, '\n', &part->health_details);
}

void export_data_add(struct export_data *data, const struct profile *profile, const char *path)
{
	struct profile *to = data->profile = data->profile ?: profile_create_merged();
	bool added = profile_merge(to, profile, &data->settings);
	struct export_part part = {
		.name = profile_keep_printable(to, path ? text_basename(path) : NULL),
		.command = describe_command(to, profile),
		.machine = describe_machine(to, profile),
		.why_empty = added ? NULL : explain_empty(to, profile->recording),
	};
	describe_health(to, profile->recording, &part);
	vector_push(&data->parts, part);
}

void export_data_deinit(struct export_data *data)
{
	vector_for_each(part, &data->parts) {
		string_vector_deinit(&part->health_details);
		string_vector_deinit(&part->warnings);
	}
	vector_deinit(&data->parts);
	profile_destroy(data->profile);
}
