#include "view/summary/answer.h"

#include "base/text.h"
#include "base/units.h"
#include "view/text/put.h"

enum { MOST_FINDINGS = 3, MOST_STUCK = 8, COMMAND_WIDTH = 48, NAME_WIDTH = 60 };
static const double LEAST_PERCENT = 8, HOG_PERCENT = 50;

// How many of the findings are worth telling.
static size_t count_told(const struct bottleneck *bottleneck)
{
	const struct finding *findings = bottleneck->findings.items;
	if (bottleneck->all_blocked)
		return MIN(bottleneck->findings.count, MOST_STUCK);
	size_t count = MIN(bottleneck->findings.count, 1);
	while (count < MIN(bottleneck->findings.count, MOST_FINDINGS) &&
	       percent_of(findings[count].time_ns, bottleneck->total_ns) >= LEAST_PERCENT)
		count++;
	return count;
}

// As in "main.c", and unlike ".c", "-O2", a script's "os.exit(1)" or a compiler's "/tmp/cc1x.s".
static bool names_a_file(const char *word)
{
	const char *name = text_basename(word), *dot = strrchr(name, '.');
	return word[0] != '-' && dot && dot > name && dot[1] && !strpbrk(word, "()[]{}<>;=") &&
	       !text_starts_with(word, "/tmp/cc");
}

// After these, a compiler's command line names a file that it makes, not the one it works on.
static bool introduces_output(const char *word)
{
	return text_equal(word, "-o") || text_starts_with(word, "-M") ||
	       text_starts_with(word, "-dump") || text_equal(word, "-I") ||
	       text_equal(word, "-plugin");
}

void answer_put_command(struct buffer *out, const struct profile_process *process, size_t width)
{
	const char *line = process->command_line ? process->command_line : process->comm;
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(line ? line : "", ' ', &words);
	if (!line || !words.count) {
		buffer_printf(out, "process %d", process->pid);
		return;
	}
	const char *program = text_basename(words.items[0]);
	line += strspn(line, " ") + (program - words.items[0]);
	if (strlen(line) <= width) {
		buffer_put_text(out, line);
		return;
	}
	size_t start = out->size;
	buffer_printf(out, "%s ...", program);
	size_t bare = out->size;
	for (size_t i = 1; i < words.count; i++)
		if (names_a_file(words.items[i]) && !introduces_output(words.items[i - 1]) &&
		    out->size - start + 1 + strlen(words.items[i]) <= width)
			buffer_printf(out, " %s", words.items[i]);
	if (out->size == bare) {
		out->size = start;
		buffer_printf(out, "%.*s...", whole_characters(line, width - strlen("...")), line);
	}
}

static void put_function(struct buffer *out, const struct profile *profile, const char *before,
			 uint32_t function)
{
	const char *name = profile->functions.items[function].name;
	if (function)
		buffer_printf(out, "%s%.*s%s", before, whole_characters(name, NAME_WIDTH), name,
			      strlen(name) > NAME_WIDTH ? "..." : "");
}

static void put_waker(struct buffer *out, const struct profile *profile,
		      const struct finding *finding)
{
	if (finding->waker_kind == WAKER_TIMER && finding->reason == WAIT_SLEEP) {
		buffer_put_text(out, ", asleep");
	} else if (finding->waker_kind == WAKER_TIMER) {
		buffer_put_text(out, ", ended by a timeout");
	} else if (finding->waker_comm && finding->reason != WAIT_DISK) {
		bool twin =
			finding->waker_is_sibling && text_equal(finding->waker_comm, finding->comm);
		buffer_printf(out, ", ended by %s", twin ? "another thread" : finding->waker_comm);
		put_function(out, profile, " in ", finding->waker_function);
		if (finding->waker_kind == WAKER_OUTSIDE)
			buffer_printf(out, " (%s)", wait_reason_name(finding->reason));
	} else if (finding->reason == WAIT_UNKNOWN || finding->reason == WAIT_OTHER) {
		buffer_put_text(out, ", waiting");
	} else {
		buffer_printf(out, " (%s)", wait_reason_name(finding->reason));
	}
}

static void put_finding(struct buffer *out, const struct profile *profile,
			const struct bottleneck *bottleneck, const struct finding *finding)
{
	bool own = text_equal(finding->comm, bottleneck->subject);
	buffer_printf(out, "%s: %.0f%% of %s%s %s", finding->comm,
		      percent_of(finding->time_ns, bottleneck->total_ns),
		      own ? "its" : bottleneck->subject, own ? "" : "'s",
		      profile_waiting_event(profile) ? "time" : "recorded time");
	if (finding->reason == WAIT_NONE) {
		put_function(out, profile, " running, most in ", finding->function);
		buffer_put_text(out, finding->function ? "" : " running");
	} else if (finding->reason == WAIT_CPU) {
		buffer_put_text(out, " waiting for a CPU");
		if (bottleneck->busiest_percent > HOG_PERCENT &&
		    !text_equal(bottleneck->busiest_comm, finding->comm))
			buffer_printf(out, ", while %s used %.0f%% of the CPU time",
				      bottleneck->busiest_comm, bottleneck->busiest_percent);
	} else {
		put_function(out, profile, " in ", finding->function);
		put_waker(out, profile, finding);
	}
}

static void put_stuck(struct buffer *out, const struct profile *profile,
		      const struct finding *finding)
{
	buffer_put_text(out, finding->comm);
	if (finding->threads > 1)
		buffer_printf(out, " (%zu threads)", finding->threads);
	buffer_put_text(out, ": blocked throughout");
	put_function(out, profile, " in ", finding->function);
	if (finding->reason != WAIT_UNKNOWN && finding->reason != WAIT_OTHER)
		buffer_printf(out, " (%s)", wait_reason_name(finding->reason));
}

// In a build, the one process that took longest says more than the hottest function of them all.
static void put_slowest(struct buffer *out, const struct profile *profile,
			const struct finding *finding)
{
	const struct profile_process *process = &profile->processes.items[finding->slowest_process];
	answer_put_command(out, process, COMMAND_WIDTH);
	buffer_printf(out, ": %s, the slowest of %s %s processes",
		      format_time(process->end_ns - process->start_ns).text,
		      format_count(finding->processes).text, finding->comm);
}

void answer_sentences(const struct profile *profile, const struct bottleneck *bottleneck,
		      string_vector *sentences)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	const struct finding *findings = bottleneck->findings.items;
	size_t count = count_told(bottleneck);
	if (count && !bottleneck->all_blocked && findings[0].processes > 1 &&
	    !text_equal(findings[0].comm, bottleneck->subject)) {
		put_slowest(&text, profile, &findings[0]);
		vector_push(sentences, string_copy(buffer_text(&text)));
	}
	for (size_t i = 0; i < count; i++) {
		text.size = 0;
		if (bottleneck->all_blocked)
			put_stuck(&text, profile, &findings[i]);
		else
			put_finding(&text, profile, bottleneck, &findings[i]);
		vector_push(sentences, string_copy(buffer_text(&text)));
	}
}
