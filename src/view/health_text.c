#include "view/health_text.h"

#include "base/text.h"
#include "base/units.h"
#include "view/text/json.h"
#include "view/text/put.h"

// A figure is bad beyond these percentages.
static const double MOST_THROTTLED = 1, MOST_CUT = 1, LEAST_SAMPLED = 85;
static const double MOST_UNNAMED_LEAVES = 10, MOST_UNNAMED_FRAMES = 70;
// Below this many samples, a percentage is mostly chance.
enum { FEWEST_TO_JUDGE = 50, FILES_TO_SHOW = 5 };

struct wording {
	const char *key; // In JSON.
	const char *text;
	const char *remedy;
};

static const struct wording stack_ends[STACK_END_COUNT] = {
	[STACK_CUT_COPY] = { "copy_limit", "they are deeper than the kernel's copy",
			     "'sudo dwell record -g' copies stacks of any depth" },
	[STACK_CUT_SIZE] = { "size_limit", "they are larger than dwell copies",
			     "the innermost frames are kept" },
	[STACK_CUT_DEPTH] = { "depth_limit", "they have more frames than a sample holds",
			      "the innermost frames are kept" },
	[STACK_CUT_UNREADABLE] = { "unreadable", "part of the stack was not in memory",
				   "record again while the machine is not swapping" },
	[STACK_CUT_NO_BINARY] = { "no_binary", "a binary is missing or is another build",
				  "put the recorded builds under a folder and pass --symfs" },
	[STACK_CUT_NO_RULE] = { "no_rule", "some code has neither unwind rules nor frame pointers",
				"build it with -fasynchronous-unwind-tables" },
	[STACK_CUT_BAD_RULE] = { "bad_rule", "unwind rules led outside the stack or the code",
				 "hand-written assembly needs correct .cfi directives" },
	[STACK_CUT_OVERLOAD] = { "overload", "the recorder fell behind",
				 "record with --lossless, a larger --queue-size or a lower -F" },
	[STACK_CUT_UNAVAILABLE] = { "unavailable", "they could not be captured",
				    "record with sudo" },
	[STACK_CUT_FROZEN] = { "frozen", "a virtual thread's outer frames were frozen in the heap",
			       "the innermost frames are kept" },
};

#define OWN_SWITCH "the runtime's own perf switch names its functions"
static const struct wording language_ends[LANGUAGE_END_COUNT] = {
	[LANGUAGE_TOO_EARLY] = { "too_early", "their runtime had only just started",
				 "record a longer run" },
	[LANGUAGE_UNKNOWN_VERSION] = { "unknown_version",
				       "dwell does not know their runtime's version", OWN_SWITCH },
	[LANGUAGE_NO_BPF] = { "no_bpf", "their runtime's frames take BPF", OWN_SWITCH },
	[LANGUAGE_TOO_DEEP] = { "depth_limit", "they have more frames than a sample holds",
				"the innermost frames are kept" },
	[LANGUAGE_UNREADABLE] = { "unreadable", "their runtime's frames could not be read",
				  "'--frames native' shows the native frames alone" },
	[LANGUAGE_GONE] = { "gone", "their code was gone before it could be named",
			    "record a longer run" },
	[LANGUAGE_NO_ACCESS] = { "no_access", "the recorder was not allowed to read their process",
				 "record with sudo" },
};

static const struct wording methods[] = {
	[CAPTURE_UNKNOWN] = { "unknown", "not known: another tool made this recording" },
	[CAPTURE_PER_CPU] = { "per-cpu", "one event per CPU" },
	[CAPTURE_PER_TASK] = { "per-task", "one event per thread" },
	[CAPTURE_UNPRIVILEGED] = { "unprivileged", "one event per thread, without privileges" },
};

// In the order of their bits.
static const struct wording gaps[] = {
	{ "kernel", "time in the kernel", "record with sudo" },
	{ "bpf", "stacks deeper than the kernel's copy, as BPF was not at hand",
	  "'dwell doctor' says why" },
	{ "wakers", "the reasons and wakers of waits, whose stacks are a best effort",
	  "record with sudo" },
	{ "mappings", "some mapping records, for which /proc was read again",
	  "record with a larger -m" },
	{ "tasks",
	  "CPU time in threads or processes that could not be followed, such as a setuid program",
	  "sudo follows those, unless -c, -k or a tracepoint rules out BPF" },
};

static const struct wording *method_wording(const struct health *health)
{
	size_t method = health->capture.method;
	return &methods[method < ARRAY_SIZE(methods) ? method : CAPTURE_UNKNOWN];
}

// Rounded down, so that 100% means all.
static struct short_text format_share(uint64_t part, uint64_t whole)
{
	struct short_text out;
	double tenths = (double)(uint64_t)(percent_of(part, whole) * 10 + 1e-9);
	snprintf(out.text, sizeof out.text, "%.4g%%", tenths / 10);
	return out;
}

static bool was_killed(const struct health *health)
{
	return health->capture.method && !health->capture.complete;
}

static bool knows_coverage(const struct health *health)
{
	return health->capture.cpu_counted_ns &&
	       (health->cpu_sampled_ns || health->cpu_unsampled_ns);
}

// Whether the CPU time that was counted should have given enough samples to tell what they miss.
static bool can_judge_coverage(const struct recording *recording)
{
	const struct health *health = &recording->health;
	const struct event_desc *first =
		recording->events.count ? recording->events.items[0] : NULL;
	uint64_t rate_hz =
		first && event_is_clock(first) && first->attr.freq ? first->attr.sample_freq : 0;
	return (knows_coverage(health) && health->samples >= FEWEST_TO_JUDGE) ||
	       (double)health->capture.cpu_counted_ns * (double)rate_hz / NS_PER_S >=
		       FEWEST_TO_JUDGE;
}

static uint64_t covered_ns(const struct health *health)
{
	return MIN(health_covered_ns(health), health->capture.cpu_counted_ns);
}

static uint64_t language_stacks(const struct health *health)
{
	uint64_t total = 0;
	for (int end = LANGUAGE_WHOLE; end < LANGUAGE_END_COUNT; end++)
		total += health->language_ends[end];
	return total;
}

// What the cost is held against: the kernel's count, or for a whole machine the samples.
static uint64_t target_cpu_ns(const struct health *health)
{
	return health->capture.cpu_counted_ns ?: health->cpu_sampled_ns;
}

static double cost_percent(const struct health *health)
{
	return percent_of(capture_cost_ns(&health->capture.cost), target_cpu_ns(health));
}

static uint64_t cost_in_kernel_ns(const struct capture_cost *cost)
{
	return capture_cost_ns(cost) - cost->recorder_ns;
}

void health_put_line(struct buffer *out, const struct recording *recording)
{
	const struct health *health = &recording->health;
	uint64_t lost = health_lost_samples(health), stacks = health_stacks(health);
	buffer_printf(out, "%s sample%s, %s lost", format_count(health->samples).text,
		      health->samples == 1 ? "" : "s", lost ? format_count(lost).text : "none");
	if (stacks)
		buffer_printf(out, ", %s of stacks whole",
			      format_share(health->stack_ends[STACK_WHOLE], stacks).text);
	if (health->frames)
		buffer_printf(
			out, ", %s of frames named",
			format_share(health->frames - health_unnamed_frames(health), health->frames)
				.text);
	if (can_judge_coverage(recording))
		buffer_printf(out, ", %.0f%% of CPU time sampled",
			      percent_of(covered_ns(health), health->capture.cpu_counted_ns));
	if (health->capture.cost.limit_ppm && target_cpu_ns(health))
		buffer_printf(out, ", at a cost of %.1f%%", cost_percent(health));
	if (health_throttled_ns(health))
		buffer_printf(out, ", throttled for %s",
			      format_time(health_throttled_ns(health)).text);
	if (health->capture.held_ns)
		buffer_printf(out, ", target held for %s",
			      format_time(health->capture.held_ns).text);
}

static void warn_of_loss(const struct recording *recording, string_vector *warnings)
{
	const struct health *health = &recording->health;
	uint64_t lost = health_lost_samples(health);
	if (lost)
		vector_push(warnings,
			    string_printf("%s samples (%.1f%%) were lost, so shares may be off; %s",
					  format_count(lost).text,
					  percent_of(lost, lost + health->samples),
					  recording->dwell_version || health->capture.method ?
						  stack_ends[STACK_CUT_OVERLOAD].remedy :
						  "record again with 'dwell record'"));
	uint64_t span_ns = MAX(health->cpu_sampled_ns, health->capture.duration_ns);
	uint64_t throttled_ns = health_throttled_ns(health);
	if (throttled_ns && (!span_ns || percent_of(throttled_ns, span_ns) > MOST_THROTTLED))
		vector_push(warnings,
			    string_printf("the kernel stopped sampling for %s; record with a lower "
					  "-F, or raise kernel.perf_event_max_sample_rate",
					  format_time(throttled_ns).text));
	if (was_killed(health))
		vector_push(warnings, string_copy("the recorder did not end normally, or is still "
						  "running: the last moments are missing"));
}

static const char *coverage_remedy(const struct capture_health *capture)
{
	if (capture->gaps & GAP_TASKS)
		return "some threads or processes could not be followed, and a setuid program takes sudo";
	if (capture->gaps & GAP_KERNEL)
		return "record with sudo to see the time in the kernel";
	if (capture->cpu_struck_ns)
		return "they were scaled to each thread's own count, so totals hold, but shares "
		       "within a thread may be off";
	if (capture->method == CAPTURE_PER_CPU)
		return "a virtual machine's late timer misses brief bursts of work, and "
		       "'-e cpu-clock -c 250000' does not";
	return "record with a higher -F to catch brief threads";
}

static void warn_of_coverage(const struct recording *recording, string_vector *warnings)
{
	const struct health *health = &recording->health;
	double sampled = percent_of(health_covered_ns(health), health->capture.cpu_counted_ns);
	if (!can_judge_coverage(recording) || sampled >= LEAST_SAMPLED ||
	    health_lost_samples(health) || was_killed(health))
		return;
	vector_push(warnings,
		    string_printf("samples cover %.0f%% of the %s of CPU time used; %s", sampled,
				  format_time(health->capture.cpu_counted_ns).text,
				  coverage_remedy(&health->capture)));
}

static void warn_of_cost(const struct health *health, string_vector *warnings)
{
	const struct capture_cost *cost = &health->capture.cost;
	double limit = (double)cost->limit_ppm / 1e4;
	if (!limit || cost_percent(health) <= limit)
		return;
	bool by_hooks = percent_of(cost->hooks_ns, target_cpu_ns(health)) > limit / 2;
	vector_push(
		warnings,
		string_printf(
			"recording cost %.1f%% of the target's CPU time, over the limit of %g%%; %s",
			cost_percent(health), limit,
			by_hooks ?
				"timing waits costs at every context switch, and 'dwell record -g' leaves them out" :
				"loading symbols and the recorder's own rounds weigh less in a longer or busier run"));
}

static void warn_of_cuts(const struct health *health, string_vector *warnings)
{
	uint64_t stacks = health_stacks(health);
	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++) {
		double share = percent_of(health->stack_ends[end], stacks);
		// What was never to be had is said once, by the recorder.
		if (share > MOST_CUT && health->stack_ends[end] > 2 && end != STACK_CUT_UNAVAILABLE)
			vector_push(
				warnings,
				string_printf("%.0f%% of stacks end in " TRUNCATED_NAME ": %s; %s",
					      share, stack_ends[end].text, stack_ends[end].remedy));
	}
}

// The recorder has already said, once, what it could never have had.
static void warn_of_languages(const struct health *health, string_vector *warnings)
{
	for (int end = LANGUAGE_WHOLE + 1; end < LANGUAGE_END_COUNT; end++) {
		double share = percent_of(health->language_ends[end], health->samples);
		bool was_noted = end == LANGUAGE_UNKNOWN_VERSION || end == LANGUAGE_NO_BPF ||
				 end == LANGUAGE_NO_ACCESS;
		if (share >= MOST_UNNAMED_LEAVES && health->samples >= FEWEST_TO_JUDGE &&
		    !was_noted)
			vector_push(
				warnings,
				string_printf(
					"%.0f%% of samples lack frames of their language: %s; %s",
					share, language_ends[end].text, language_ends[end].remedy));
	}
}

static bool is_generated_code(const char *path)
{
	return text_starts_with(path, "/tmp/perf-") && text_ends_with(path, ".map");
}

static const char *naming_remedy(const char *path)
{
	if (is_generated_code(path))
		return "have the runtime name its code: 'node --perf-basic-prof', 'python3 -X perf', "
		       "or 'java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit'";
	if (text_starts_with(path, "[guest"))
		return "pass the guest's /proc/kallsyms with --guestkallsyms";
	if (text_starts_with(path, "[kernel") || strstr(path, ".ko"))
		return "run dwell as root, or pass the recorded kernel's --kallsyms or --vmlinux";
	if (text_starts_with(path, "["))
		return "the recording does not say which file that code came from";
	if (text_starts_with(path, "/usr/") || text_starts_with(path, "/lib") ||
	    text_starts_with(path, "/bin/") || text_starts_with(path, "/sbin/"))
		return "install its debug package (on Debian and Ubuntu, the package's name plus "
		       "-dbgsym or -dbg), or set DEBUGINFOD_URLS to your distribution's server";
	return "keep that build unstripped, put its debug file beside it, or set DEBUGINFOD_URLS";
}

static int compare_unnamed(const void *a, const void *b)
{
	const struct unnamed_file *left = a, *right = b;
	int order = COMPARE(right->frames, left->frames);
	return order ? order : strcmp(left->path, right->path);
}

// Worst first. The caller frees the array, and not the paths.
static struct unnamed_file *sorted_unnamed(const struct health *health)
{
	struct unnamed_file *files =
		memory_copy(health->unnamed.items, health->unnamed.count * sizeof *files);
	qsort(files, health->unnamed.count, sizeof *files, compare_unnamed);
	return files;
}

// Nearly every stack has a few nameless frames at its root, in libc. Those need no warning.
static void warn_of_names(const struct health *health, string_vector *warnings)
{
	SCOPED(memory_release) struct unnamed_file *files = sorted_unnamed(health);
	for (size_t i = 0; i < health->unnamed.count && health->samples >= FEWEST_TO_JUDGE; i++) {
		bool generated = is_generated_code(files[i].path);
		double leaves = percent_of(files[i].leaves, health->samples);
		double frames = percent_of(files[i].frames, health->frames);
		bool by_leaves = leaves >= MOST_UNNAMED_LEAVES;
		if (!by_leaves && frames < (generated ? MOST_UNNAMED_LEAVES : MOST_UNNAMED_FRAMES))
			continue;
		vector_push(warnings, string_printf("%.0f%% of %s have no name, in %s; %s",
						    by_leaves ? leaves : frames,
						    by_leaves ? "samples" : "frames",
						    generated ? "generated code" : files[i].path,
						    naming_remedy(files[i].path)));
	}
}

void health_warnings(const struct recording *recording, string_vector *warnings)
{
	warn_of_loss(recording, warnings);
	warn_of_coverage(recording, warnings);
	warn_of_cost(&recording->health, warnings);
	warn_of_cuts(&recording->health, warnings);
	warn_of_languages(&recording->health, warnings);
	warn_of_names(&recording->health, warnings);
}

#define ROW "%-18s" // Starts the format of a row, and takes its label.

static void put_stacks_and_names(struct buffer *out, const struct health *health)
{
	uint64_t stacks = health_stacks(health);
	if (stacks)
		put_printable_line(out, ROW "%s of %s (%s)", "Whole stacks",
				   format_count(health->stack_ends[STACK_WHOLE]).text,
				   format_count(stacks).text,
				   format_share(health->stack_ends[STACK_WHOLE], stacks).text);
	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
		if (health->stack_ends[end])
			put_printable_line(out, ROW "%s: %s", "  cut",
					   format_count(health->stack_ends[end]).text,
					   stack_ends[end].text);
	uint64_t whole = health->language_ends[LANGUAGE_WHOLE];
	if (language_stacks(health))
		put_printable_line(out, ROW "whole in %s of %s samples (%s)", "Language frames",
				   format_count(whole).text,
				   format_count(language_stacks(health)).text,
				   format_share(whole, language_stacks(health)).text);
	for (int end = LANGUAGE_WHOLE + 1; end < LANGUAGE_END_COUNT; end++)
		if (health->language_ends[end])
			put_printable_line(out, ROW "%s: %s", "  lacking",
					   format_count(health->language_ends[end]).text,
					   language_ends[end].text);
	uint64_t named = health->frames - health_unnamed_frames(health);
	if (health->frames)
		put_printable_line(out, ROW "%s of %s (%s)", "Named frames",
				   format_count(named).text, format_count(health->frames).text,
				   format_share(named, health->frames).text);
	SCOPED(memory_release) struct unnamed_file *files = sorted_unnamed(health);
	for (size_t i = 0; i < MIN(health->unnamed.count, FILES_TO_SHOW); i++)
		put_printable_line(out, ROW "%s in %s", "  unnamed",
				   format_count(files[i].frames).text, files[i].path);
}

static struct short_text time_or_never(uint64_t time_ns)
{
	return time_ns ? format_time(time_ns) : (struct short_text){ "never" };
}

static void put_cost(struct buffer *out, const struct health *health)
{
	const struct capture_cost *cost = &health->capture.cost;
	if (!cost->recorder_ns || !target_cpu_ns(health))
		return;
	put_printable_line(out, ROW "%s, which is %.1f%% of the target's CPU time", "Cost",
			   format_time(capture_cost_ns(cost)).text, cost_percent(health));
	put_printable_line(out, ROW "%s", "  in the recorder", format_time(cost->recorder_ns).text);
	if (cost_in_kernel_ns(cost))
		put_printable_line(out, ROW "%s: interrupts %s, stacks %s, hooks on switches %s",
				   "  in the kernel", format_time(cost_in_kernel_ns(cost)).text,
				   format_time(cost->interrupts_ns).text,
				   format_time(cost->stacks_ns).text,
				   format_time(cost->hooks_ns).text);
	else
		put_printable_line(out, ROW "not measured", "  in the kernel");
	if (cost->lowest_rate_hz)
		put_printable_line(out, ROW "fell as low as %s Hz, with samples that weigh more",
				   "Rate", format_count(cost->lowest_rate_hz).text);
	if (cost->highest_threshold_ns)
		put_printable_line(out,
				   ROW "rose as high as %s; shorter waits were sampled by time",
				   "Wait threshold", format_time(cost->highest_threshold_ns).text);
}

static void put_rows(struct buffer *out, const struct recording *recording)
{
	const struct health *health = &recording->health;
	const struct capture_health *capture = &health->capture;
	put_printable_line(out, ROW "%s", "Method", method_wording(health)->text);
	if (capture->duration_ns)
		put_printable_line(out, ROW "%s", "Duration",
				   format_time(capture->duration_ns).text);
	put_printable_line(out, ROW "%s", "Samples", format_count(health->samples).text);
	put_printable_line(out, ROW "%s", "Lost samples",
			   format_count(health_lost_samples(health)).text);
	if (capture->thinned_samples)
		put_printable_line(out,
				   ROW "%s samples gave their weight to others, to bound the cost",
				   "Thinned", format_count(capture->thinned_samples).text);
	put_printable_line(out, ROW "%s", "Throttled",
			   time_or_never(health_throttled_ns(health)).text);
	if (capture->method) {
		put_printable_line(out, ROW "%s", "Target held",
				   time_or_never(capture->held_ns).text);
		put_printable_line(out, ROW "%s", "Paused", time_or_never(capture->paused_ns).text);
	}
	if (knows_coverage(health))
		put_printable_line(out, ROW "%s sampled of %s counted (%.0f%%)", "CPU time",
				   format_time(health_covered_ns(health)).text,
				   format_time(capture->cpu_counted_ns).text,
				   percent_of(health_covered_ns(health), capture->cpu_counted_ns));
	if (capture->cpu_struck_ns)
		put_printable_line(out, ROW "to %s, by the scheduler's count for each thread",
				   "  scaled", format_time(health->cpu_sampled_ns).text);
	if (health->cpu_unsampled_ns)
		put_printable_line(out, ROW "%s, which stays in the total under names in brackets",
				   "  not sampled", format_time(health->cpu_unsampled_ns).text);
	put_cost(out, health);
	put_stacks_and_names(out, health);
	for (size_t bit = 0; bit < ARRAY_SIZE(gaps); bit++)
		if (capture->gaps >> bit & 1)
			put_printable_line(out, ROW "%s; %s", "Missing", gaps[bit].text,
					   gaps[bit].remedy);
	if (health->cut_short)
		put_printable_line(out, ROW "the end of the file", "Missing");

	SCOPED(string_vector_deinit) string_vector warnings = { 0 };
	health_warnings(recording, &warnings);
	vector_for_each(warning, &warnings)
		put_printable_line(out, ROW "%s", "Warning", *warning);
}

void health_print(FILE *out, const struct recording *recording)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_rows(&text, recording);
	fputs(buffer_text(&text), out);
}

static void put_json_lists(struct buffer *out, const struct recording *recording)
{
	const struct health *health = &recording->health;
	json_open(out, "cut_stacks", '{');
	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
		json_u64(out, stack_ends[end].key, health->stack_ends[end]);
	json_close(out, '}');

	json_open(out, "language_stacks", '{');
	json_u64(out, "whole", health->language_ends[LANGUAGE_WHOLE]);
	for (int end = LANGUAGE_WHOLE + 1; end < LANGUAGE_END_COUNT; end++)
		json_u64(out, language_ends[end].key, health->language_ends[end]);
	json_close(out, '}');

	json_open(out, "unnamed_files", '[');
	SCOPED(memory_release) struct unnamed_file *files = sorted_unnamed(health);
	for (size_t i = 0; i < health->unnamed.count; i++) {
		json_open(out, NULL, '{');
		json_string(out, "path", files[i].path);
		json_u64(out, "frames", files[i].frames);
		json_close(out, '}');
	}
	json_close(out, ']');

	json_open(out, "missing", '[');
	for (size_t bit = 0; bit < ARRAY_SIZE(gaps); bit++)
		if (health->capture.gaps >> bit & 1)
			json_string(out, NULL, gaps[bit].key);
	json_close(out, ']');

	SCOPED(string_vector_deinit) string_vector warnings = { 0 };
	health_warnings(recording, &warnings);
	json_open(out, "warnings", '[');
	vector_for_each(warning, &warnings)
		json_string(out, NULL, *warning);
	json_close(out, ']');
}

static void put_json_cost(struct buffer *out, const struct health *health)
{
	const struct capture_cost *cost = &health->capture.cost;
	json_open(out, "cost", '{');
	json_double(out, "percent", cost_percent(health));
	json_u64(out, "recorder_ns", cost->recorder_ns);
	json_u64(out, "interrupts_ns", cost->interrupts_ns);
	json_u64(out, "stacks_ns", cost->stacks_ns);
	json_u64(out, "hooks_ns", cost->hooks_ns);
	json_u64(out, "lowest_rate_hz", cost->lowest_rate_hz);
	json_u64(out, "highest_threshold_ns", cost->highest_threshold_ns);
	json_close(out, '}');
}

void health_put_json(struct buffer *out, const struct recording *recording)
{
	const struct health *health = &recording->health;
	const struct capture_health *capture = &health->capture;
	json_open(out, NULL, '{');
	json_string(out, "method", method_wording(health)->key);
	json_bool(out, "complete", !was_killed(health) && !health->cut_short);
	json_u64(out, "duration_ns", capture->duration_ns);
	json_u64(out, "samples", health->samples);
	json_u64(out, "lost_samples", health_lost_samples(health));
	json_u64(out, "lost_chunks", health->lost_chunks);
	json_u64(out, "lost_side_records", capture->lost_side_records);
	json_u64(out, "thinned_samples", capture->thinned_samples);
	json_u64(out, "throttled_ns", health_throttled_ns(health));
	json_u64(out, "held_ns", capture->held_ns);
	json_u64(out, "paused_ns", capture->paused_ns);
	json_u64(out, "cpu_counted_ns", capture->cpu_counted_ns);
	json_u64(out, "cpu_sampled_ns", health_covered_ns(health));
	json_u64(out, "cpu_scaled_ns", capture->cpu_struck_ns ? health->cpu_sampled_ns : 0);
	json_u64(out, "cpu_unsampled_ns", health->cpu_unsampled_ns);
	json_u64(out, "stacks", health_stacks(health));
	json_u64(out, "whole_stacks", health->stack_ends[STACK_WHOLE]);
	json_u64(out, "frames", health->frames);
	json_u64(out, "unnamed_frames", health_unnamed_frames(health));
	put_json_cost(out, health);
	put_json_lists(out, recording);
	json_close(out, '}');
}

char *health_explain_empty(const struct recording *recording)
{
	const struct health *health = &recording->health;
	const struct capture_health *capture = &health->capture;
	if (health->samples)
		return string_printf("none of the recording's %s samples passes the filters",
				     format_count(health->samples).text);
	if (recording->has_hardware_trace)
		return string_copy(
			"the recording holds a hardware trace, which dwell does not decode; "
			"'perf inject --itrace' turns it into samples");
	if (health_lost_samples(health))
		return string_copy("all samples were lost; record with a lower -F");
	if (health->cut_short || was_killed(health))
		return string_copy("the recording ends before its first sample");
	if (capture->paused_ns && capture->paused_ns >= capture->duration_ns / 10 * 9)
		return string_copy("sampling was paused, by -D or --control, while the target ran");
	const struct event_desc *event =
		recording->events.count ? recording->events.items[0] : NULL;
	if (event && event->attr.type == PERF_TYPE_TRACEPOINT)
		return string_printf("%s never occurred in the target", event->name);
	if (capture->gaps & GAP_TASKS || can_judge_coverage(recording))
		return string_printf("none of the target's %s of CPU time could be sampled; %s",
				     format_time(capture->cpu_counted_ns).text,
				     coverage_remedy(capture));
	if (capture->cpu_counted_ns)
		return string_printf(
			"the target ran for %s, too little to be sampled; record longer "
			"or with a higher -F, or with --off-cpu to see its waits",
			format_time(capture->cpu_counted_ns).text);
	return string_copy("the target was idle or ended too soon to be sampled; record longer or "
			   "with a higher -F, or with --off-cpu to see its waits");
}
