#include "view/page/description.h"

#include "analysis/diff/diff.h"
#include "base/short_name.h"
#include "base/text.h"
#include "view/export/json_array.h"
#include "view/page/held.h"
#include "view/page/moments.h"

// Template names and linkers' command lines know no bounds.
enum { MAX_NAME_BYTES = 2000, MAX_COMMAND_BYTES = 16000 };

_Static_assert(WAIT_CPU == 8, "script/profile.js has this value too");

static void put_text(struct buffer *out, const char *key, const char *text, int most_bytes)
{
	if (!text || strlen(text) <= (size_t)most_bytes) {
		json_string(out, key, text ? text : "");
		return;
	}
	SCOPED(memory_release) char *start = string_printf("%.*s…", most_bytes, text);
	json_string(out, key, start);
}

static void put_name(struct buffer *out, const char *key, const char *name)
{
	put_text(out, key, name, MAX_NAME_BYTES);
}

static void put_strings(struct buffer *out, const char *key, const string_vector *strings)
{
	json_open(out, key, '[');
	for (size_t i = 0; i < strings->count; i++)
		json_string(out, NULL, strings->items[i]);
	json_close(out, ']');
}

static void put_findings(struct buffer *out, const struct page_content *content)
{
	json_open(out, "findings", '[');
	vector_for_each(finding, &content->findings) {
		json_open(out, NULL, '{');
		json_string(out, "text", finding->text);
		put_name(out, "name", finding->function);
		json_u64(out, "reason", finding->reason);
		put_name(out, "holderName", finding->holder_function);
		json_u64(out, "holderReason", finding->holder_reason);
		JSON_ARRAY(out, "tids", tid, &finding->tids, json_i64(out, NULL, (int32_t)*tid));
		json_i64(out, "pid", finding->pid);
		json_bool(out, "isDeadlock", finding->is_deadlock);
		json_u64(out, "slowNs", finding->slow_ns);
		json_u64(out, "from", finding->start_ns);
		json_u64(out, "to", finding->end_ns);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_histograms(struct buffer *out, const page_histograms *histograms)
{
	json_open(out, "histograms", '[');
	vector_for_each(histogram, histograms) {
		json_open(out, NULL, '{');
		put_name(out, "name", histogram->function);
		json_u64(out, "medianNs", histogram->median_ns);
		json_u64(out, "longestNs", histogram->longest_ns);
		json_open(out, "counts", '[');
		for (size_t bin = 0; bin < LATENCY_BINS; bin++)
			json_u64(out, NULL, histogram->counts[bin]);
		json_close(out, ']');
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_parts(struct buffer *out, const struct export_data *data)
{
	json_open(out, "parts", '[');
	vector_for_each(part, &data->parts) {
		json_open(out, NULL, '{');
		put_name(out, "name", part->name);
		put_name(out, "command", part->command);
		put_name(out, "machine", part->machine);
		put_name(out, "health", part->health);
		put_name(out, "whyEmpty", part->why_empty);
		put_strings(out, "details", &part->health_details);
		put_strings(out, "warnings", &part->warnings);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_events(struct buffer *out, const struct profile *profile)
{
	static const char *const roles[] = {
		[EVENT_RUNNING] = "running",
		[EVENT_WAITING] = "waiting",
		[EVENT_OTHER] = "other",
	};
	json_open(out, "events", '[');
	vector_for_each(event, &profile->events) {
		json_open(out, NULL, '{');
		put_name(out, "name", event->desc->name);
		json_string(out, "role", roles[event->role]);
		json_u64(out, "part", event->part);
		json_u64(out, "count", event->count);
		json_bool(out, "isTime", event->desc->unit == UNIT_NS);
		json_bool(out, "isBytes", event->desc->unit == UNIT_BYTES);
		json_double(out, "nsPerPeriod", event->ns_per_period);
		json_close(out, '}');
	}
	json_close(out, ']');
}

// Empty if folding leaves the name as it is.
static void put_folded_name(struct buffer *out, const char *name)
{
	SCOPED(buffer_deinit) struct buffer folded = { 0 };
	name_fold_templates(&folded, name);
	put_name(out, NULL, text_equal(buffer_text(&folded), name) ? "" : buffer_text(&folded));
}

static void put_labels(struct buffer *out, const struct profile *profile)
{
	SCOPED(buffer_deinit) struct buffer scratch = { 0 };
	json_open(out, "labels", '[');
	for (const struct label_spec *spec = label_specs; spec < label_specs + LABEL_COUNT;
	     spec++) {
		json_open(out, NULL, '{');
		json_string(out, "name", spec->name);
		json_string(out, "heading", spec->heading);
		json_close(out, '}');
	}
	json_close(out, ']');
	JSON_ARRAY(out, "labelTexts", value, &profile->label_values,
		   put_name(out, NULL, label_value_text(value, &scratch)));
}

static void put_functions(struct buffer *out, const struct page_calls *calls)
{
	json_open(out, "functions", '{');
	JSON_ARRAY(out, "name", function, &calls->functions, put_name(out, NULL, function->name));
	JSON_ARRAY(out, "binary", function, &calls->functions,
		   put_name(out, NULL, function->binary));
	JSON_ARRAY(out, "kind", function, &calls->functions, json_u64(out, NULL, function->kind));
	JSON_ARRAY(out, "folded", function, &calls->functions,
		   put_folded_name(out, function->name));
	JSON_ARRAY(out, "file", function, &calls->functions,
		   put_name(out, NULL, text_basename(function->file ?: "")));
	JSON_ARRAY(out, "inlined", function, &calls->functions,
		   json_u64(out, NULL, function->inlined));
	JSON_ARRAY(out, "origin", function, &calls->functions,
		   json_u64(out, NULL, function->origin));
	json_close(out, '}');
}

static void put_lines(struct buffer *out, const struct hot_lines *hot)
{
	JSON_ARRAY(out, "files", file, &hot->files.strings, put_name(out, NULL, *file));
	json_open(out, "lines", '[');
	vector_for_each(line, &hot->lines) {
		json_open(out, NULL, '{');
		json_u64(out, "file", line->file);
		json_u64(out, "number", line->number);
		json_string(out, "text", line->text);
		if (line->outdated)
			json_bool(out, "outdated", true);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_processes(struct buffer *out, const struct profile *profile)
{
	json_open(out, "processes", '[');
	vector_for_each(process, &profile->processes) {
		json_open(out, NULL, '{');
		json_i64(out, "pid", process->pid);
		put_name(out, "name", process->comm);
		json_u64(out, "parent", process->parent);
		put_text(out, "commandLine", process->command_line, MAX_COMMAND_BYTES);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_tracks(struct buffer *out, const struct page_content *content)
{
	json_open(out, "tracks", '[');
	vector_for_each(track, &content->data->profile->tracks) {
		json_open(out, NULL, '{');
		json_u64(out, "process", track->process);
		json_i64(out, "tid", track->tid);
		put_name(out, "name", track->comm);
		json_bool(out, "idle",
			  content->busy_threads.count &&
				  !id_map_find(&content->busy_threads, (uint32_t)track->tid));
		json_close(out, '}');
	}
	json_close(out, ']');
}

static bool has_stacks(const struct profile *profile)
{
	vector_for_each(stack, &profile->stacks)
		if (stack->caller)
			return true;
	return false;
}

void page_description_put(struct buffer *out, const struct page_content *content,
			  const struct page_calls *calls)
{
	const struct profile *profile = content->data->profile;
	json_u64(out, "durationNs", profile->end_ns);
	json_u64(out, "tickNs", page_tick_ns(profile));
	json_bool(out, "noSource", content->no_source);
	json_bool(out, "hasStacks", has_stacks(profile));
	json_bool(out, "isComparison", content->data->settings.events_apart);
	json_double(out, "falseAlarms", DIFF_FALSE_ALARMS);
	json_double(out, "drift", DIFF_DRIFT);
	json_double(out, "kernelAllowance", DIFF_KERNEL_ALLOWANCE);
	json_open(out, "reasons", '[');
	for (int reason = 0; reason < WAIT_REASON_COUNT; reason++)
		json_string(out, NULL, wait_reason_name(reason));
	json_close(out, ']');
	put_findings(out, content);
	put_strings(out, "heapAnswer", &content->heap_answer);
	json_u64(out, "heldSteps", PAGE_HELD_STEPS);
	put_histograms(out, &content->histograms);
	put_strings(out, "remarks", &content->remarks);
	put_parts(out, content->data);
	put_events(out, profile);
	put_functions(out, calls);
	put_labels(out, profile);
	put_lines(out, &content->hot_lines);
	put_processes(out, profile);
	put_tracks(out, content);
}
