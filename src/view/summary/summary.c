#include "view/summary/summary.h"

#include <sys/ioctl.h>

#include "base/short_name.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/own_function.h"
#include "view/health_text.h"
#include "view/span_text.h"
#include "view/summary/answer_json.h"
#include "view/summary/command_text.h"
#include "view/summary/heap_text.h"
#include "view/summary/sentences.h"
#include "view/text/json.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

enum { ROWS = 5, JSON_ROWS = 20, PATH_LINES = 2 };
enum { NAME_WIDTH = 44, BINARY_WIDTH = 20, LEAST_WIDTH = 60, USUAL_WIDTH = 100 };
static const double NOTABLE_HOOKS_PERCENT = 5;

// CPython interprets every function in one C function, unless it is told to tell them apart.
static bool hides_python_functions(const struct profile *profile)
{
	bool interprets = false;
	for (size_t id = 1; id < profile->functions.count; id++) {
		if (text_starts_with(profile->functions.items[id].name, "py::") ||
		    function_kind(&profile->functions.items[id]) == FRAME_LANGUAGE)
			return false;
		interprets |=
			text_equal(profile->functions.items[id].name, "_PyEval_EvalFrameDefault");
	}
	return interprets;
}

static void summarize_spans_and_heap(struct summary *summary)
{
	spans_summarize(summary->profile, &summary->spans);
	heap_use_find(&summary->bottleneck.evidence.code, &summary->heap);
	heap_sentences(summary->profile, &summary->heap, &summary->heap_answer);
}

void summary_init_without_answer(struct summary *summary, const struct profile *profile)
{
	*summary = (struct summary){ profile };
	own_code_init(&summary->bottleneck.evidence.code, profile);
	summarize_spans_and_heap(summary);
}

void summary_init(struct summary *summary, const struct profile *profile)
{
	*summary = (struct summary){ profile };
	answer_find(profile, &summary->bottleneck);
	hot_spots_find(profile, &summary->spots);
	for (size_t i = 0; i < summary->bottleneck.conclusion_count; i++) {
		const struct conclusion *conclusion = &summary->bottleneck.conclusions[i];
		vector_push(&summary->answer,
			    conclusion_sentence(&summary->bottleneck, conclusion));
	}
	if (!profile->entries.count && !summary->answer.count) {
		SCOPED(memory_release) char *why = health_explain_empty(profile->recording);
		vector_push(&summary->answer, string_printf("No samples: %s", why));
	}
	health_warnings(profile->recording, &summary->advice);
	const struct hot_spots *spots = &summary->spots;
	if (percent_of(spots->hooks_ns, spots->hooks_ns + spots->total_ns) >= NOTABLE_HOOKS_PERCENT)
		vector_push(
			&summary->advice,
			string_printf(
				"recording cost the target %s of CPU time in the kernel's tracing hooks, which is left out above",
				format_time(spots->hooks_ns).text));
	if (hides_python_functions(profile))
		vector_push(&summary->advice,
			    string_copy("to see Python's own functions, use 'python3 -X perf' or "
					"PYTHONPERFSUPPORT=1 (Python 3.12 and later)"));
	summarize_spans_and_heap(summary);
	heap_advice(profile, &summary->advice);
}

void summary_deinit(struct summary *summary)
{
	answer_deinit(&summary->bottleneck);
	hot_spots_deinit(&summary->spots);
	string_vector_deinit(&summary->answer);
	span_summaries_deinit(&summary->spans);
	heap_use_deinit(&summary->heap);
	string_vector_deinit(&summary->heap_answer);
	string_vector_deinit(&summary->advice);
}

static uint64_t wall_ns(const struct profile *profile)
{
	return MAX(profile->end_ns - profile->start_ns,
		   profile->recording->health.capture.duration_ns);
}

static const char *binary_label(const struct profile_function *function)
{
	if (function->cpumode == PERF_RECORD_MISC_KERNEL)
		return "[kernel]";
	return function->binary ? function->binary->name : UNKNOWN_NAME;
}

static void put_hot_functions(struct buffer *out, const struct summary *summary, size_t columns)
{
	const struct profile *profile = summary->profile;
	const hot_spot_vector *hot = &summary->spots.functions;
	size_t rows = MIN(hot->count, ROWS), width = 0;
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	for (size_t i = 0; i < rows; i++) {
		vector_push(&names, short_name(profile->functions.items[hot->items[i].id].name));
		width = MAX(width, strlen(names.items[i]));
	}
	width = MIN(width, MAX(columns, NAME_WIDTH + 32) - 32);
	buffer_printf(out, "\nHottest functions (%s of CPU time in %s)\n",
		      format_time(summary->spots.total_ns).text,
		      format_time(wall_ns(profile)).text);
	for (size_t i = 0; i < rows; i++) {
		const struct profile_function *function =
			&profile->functions.items[hot->items[i].id];
		const char *binary = binary_label(function);
		put_printable_line(out, "  %5.1f%%  %-*.*s  %.*s",
				   percent_of(hot->items[i].time_ns, summary->spots.total_ns),
				   (int)width, whole_characters(names.items[i], width),
				   names.items[i], whole_characters(binary, BINARY_WIDTH), binary);
	}
}

static bool starts_the_program(const char *name)
{
	return text_starts_with(name, "__libc_start_") || text_equal(name, "start_thread");
}

// The path's names from main on, with each run of recursion once. Returns the weight of the last.
static uint64_t path_names(const struct summary *summary, string_vector *names)
{
	uint64_t time_ns = 0;
	const hot_spot_vector *path = &summary->spots.path;
	const struct profile_function *functions = summary->profile->functions.items;
	// Up to a language's last function, the native ones are those of its interpreter.
	size_t interpreted = path->count;
	while (interpreted &&
	       function_kind(&functions[path->items[interpreted - 1].id]) != FRAME_LANGUAGE)
		interpreted--;
	for (size_t i = 0, calls; i < path->count; i += calls) {
		SCOPED(memory_release)
		char *name = short_name(functions[path->items[i].id].name);
		for (calls = 1;
		     i + calls < path->count && path->items[i + calls].id == path->items[i].id;)
			calls++;
		time_ns = path->items[i].time_ns;
		if (starts_the_program(name))
			string_vector_deinit(names);
		else if (i >= interpreted ||
			 function_kind(&functions[path->items[i].id]) == FRAME_LANGUAGE)
			vector_push(names,
				    string_printf("%.*s%s", whole_characters(name, NAME_WIDTH),
						  name, calls > 1 ? " (recursive)" : ""));
	}
	return time_ns;
}

// A long path keeps its root and as much of its end as fits.
static void put_hot_path(struct buffer *out, const struct summary *summary, size_t columns)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	uint64_t time_ns = path_names(summary, &names);
	if (!names.count)
		return;
	buffer_printf(out, "\nHottest path (%.0f%%)\n",
		      percent_of(time_ns, summary->spots.total_ns));
	size_t first = names.count, length = strlen(names.items[0]);
	while (first > 1 &&
	       (length += strlen(names.items[first - 1]) + 3) < PATH_LINES * (columns - 16))
		first--;
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	buffer_printf(&line, "  %s%s", names.items[0], first > 1 ? " > ..." : "");
	for (size_t i = first; i < names.count; i++) {
		if (line.size + strlen(names.items[i]) + 3 > columns) {
			put_printable_line(out, "%s", buffer_text(&line));
			line.size = 0;
			buffer_put_text(&line, "   ");
		}
		buffer_printf(&line, " > %s", names.items[i]);
	}
	put_printable_line(out, "%s", buffer_text(&line));
}

static void put_busy_processes(struct buffer *out, const struct summary *summary, size_t columns)
{
	const hot_spot_vector *hot = &summary->spots.processes;
	buffer_printf(out, "\n%9s %9s  %s processes%s\n", "Wall", "CPU",
		      format_count(hot->count).text, hot->count > ROWS ? "; the busiest:" : "");
	for (size_t i = 0; i < MIN(hot->count, ROWS); i++) {
		const struct profile_process *process =
			&summary->profile->processes.items[hot->items[i].id];
		SCOPED(buffer_deinit) struct buffer command = { 0 };
		command_text_put(&command, process, columns - 22);
		uint64_t used_ns = hot->items[i].time_ns;
		put_printable_line(
			out, "%9s %9s  %s", format_time(process->end_ns - process->start_ns).text,
			used_ns ? format_time(used_ns).text : "-", buffer_text(&command));
	}
}

static void put_answer(struct buffer *out, const struct summary *summary, const char *page,
		       bool colours)
{
	vector_for_each(sentence, &summary->answer) {
		bool bold = colours && sentence == summary->answer.items;
		buffer_put_text(out, bold ? COLOUR_BOLD : "");
		text_put_printable(out, *sentence);
		buffer_put_text(out, bold ? COLOUR_RESET : "");
		size_t position = sentence - summary->answer.items;
		if (position < summary->bottleneck.conclusion_count) {
			SCOPED(memory_release) char *next = conclusion_address(page, position);
			buffer_put_text(out, "  -> ");
			text_put_printable(out, next);
		}
		buffer_put_u8(out, '\n');
	}
}

void summary_print(FILE *out, const struct summary *summary, const char *page)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	size_t columns = USUAL_WIDTH;
	struct winsize size;
	if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0) {
		columns = size.ws_col ? MAX(size.ws_col, LEAST_WIDTH) : USUAL_WIDTH;
		buffer_put_u8(&text, '\n'); // The target may have left its last line open.
	}
	heap_put_text(&text, summary->profile, &summary->heap, &summary->heap_answer);
	put_answer(&text, summary, page, colour_wanted(COLOUR_AUTO, fileno(out)));
	spans_put_text(&text, summary->profile, &summary->spans);
	if (summary->spots.total_ns) {
		put_hot_functions(&text, summary, columns);
		put_hot_path(&text, summary, columns);
	}
	if (summary->spots.processes.count > 1)
		put_busy_processes(&text, summary, columns);
	buffer_put_text(&text, "\nHealth: ");
	health_put_line(&text, summary->profile->recording);
	buffer_put_u8(&text, '\n');
	vector_for_each(advice, &summary->advice)
		put_printable_line(&text, "Note: %s", *advice);
	fputs(buffer_text(&text), out);
}

static void put_functions(struct buffer *out, const struct summary *summary, const char *key,
			  const hot_spot_vector *spots, size_t most)
{
	json_open(out, key, '[');
	for (size_t i = 0; i < MIN(spots->count, most); i++) {
		const struct profile_function *function =
			&summary->profile->functions.items[spots->items[i].id];
		json_open(out, NULL, '{');
		json_string(out, "name", function->name);
		json_string(out, "binary", binary_label(function));
		json_double(out, "percent",
			    percent_of(spots->items[i].time_ns, summary->spots.total_ns));
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_processes(struct buffer *out, const struct summary *summary)
{
	json_open(out, "processes", '[');
	vector_for_each(spot, &summary->spots.processes) {
		const struct profile_process *process =
			&summary->profile->processes.items[spot->id];
		json_open(out, NULL, '{');
		json_i64(out, "pid", process->pid);
		json_string(out, "name", process->comm);
		json_string(out, "command", process->command_line);
		json_u64(out, "wall_ns", process->end_ns - process->start_ns);
		json_u64(out, "cpu_ns", spot->time_ns);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_strings(struct buffer *out, const char *key, const string_vector *strings)
{
	json_open(out, key, '[');
	vector_for_each(string, strings)
		json_string(out, NULL, *string);
	json_close(out, ']');
}

void summary_put_json(struct buffer *out, const struct summary *summary, const char *page)
{
	put_strings(out, "answer", &summary->answer);
	answer_put_json(out, &summary->bottleneck, &summary->answer, page);
	json_u64(out, "idle_threads", summary->bottleneck.idle_threads);
	json_u64(out, "wall_ns", wall_ns(summary->profile));
	json_u64(out, "cpu_ns", summary->spots.total_ns);
	json_u64(out, "hooks_ns", summary->spots.hooks_ns);
	put_functions(out, summary, "functions", &summary->spots.functions, JSON_ROWS);
	put_functions(out, summary, "path", &summary->spots.path, SIZE_MAX);
	put_processes(out, summary);
	spans_put_json(out, summary->profile, &summary->spans);
	heap_put_json(out, summary->profile, &summary->heap, &summary->heap_answer);
	put_strings(out, "advice", &summary->advice);
	json_key(out, "health");
	health_put_json(out, summary->profile->recording);
}
