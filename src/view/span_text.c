#include "view/span_text.h"

#include "base/units.h"
#include "view/text/json.h"
#include "view/text/put.h"

enum { BAR_WIDTH = 40 };

static uint64_t unfinished_calls(const struct span_summary *summary)
{
	uint64_t calls = summary->function->totals.calls;
	return calls - MIN(summary->timed_calls, calls);
}

// What the figures leave out.
static void list_caveats(const struct span_summary *summary, string_vector *caveats)
{
	const struct span_function *function = summary->function;
	if (unfinished_calls(summary))
		vector_push(
			caveats,
			string_printf(
				"%s of the calls had not returned at the end, or were left by an exception or a longjmp; they have no time",
				format_count(unfinished_calls(summary)).text));
	if (function->totals.cut_calls)
		vector_push(
			caveats,
			string_printf(
				"%s of the calls are timed only up to a tail call that could not be followed; build with -fno-optimize-sibling-calls, or time the caller",
				format_count(function->totals.cut_calls).text));
	if (function->totals.unlisted_calls)
		vector_push(
			caveats,
			string_printf(
				"the recorder fell behind, so %s of the calls are counted, but missing from the slowest and from --slower-than",
				format_count(function->totals.unlisted_calls).text));
	if (function->gaps & SPAN_GAP_INLINED)
		vector_push(
			caveats,
			string_copy(
				"it is also inlined in places, and those calls are not counted"));
	if (function->gaps & SPAN_GAP_CHILDREN)
		vector_push(
			caveats,
			string_copy(
				"calls in new child processes are not counted, as other programs use the same file; attach to such a child with -p"));
}

static void put_histogram(struct buffer *out, const struct span_summary *summary)
{
	uint64_t most = 1;
	vector_for_each(bar, &summary->histogram)
		most = MAX(most, bar->calls);
	vector_for_each(bar, &summary->histogram) {
		// One line stands for a run of empty rows.
		if (!bar->calls) {
			buffer_put_text(out, bar[-1].calls ? "      ...\n" : "");
			continue;
		}
		buffer_printf(out, "  %7s to %7s  %11s ", format_time(bar->from_ns).text,
			      format_time(2 * bar->from_ns).text, format_count(bar->calls).text);
		put_repeated(out, '#',
			     1 + (size_t)((BAR_WIDTH - 1) * percent_of(bar->calls, most) / 100));
		buffer_put_u8(out, '\n');
	}
}

static const char *cause_name(const struct profile *profile, const struct slow_call *slow)
{
	return slow->cause_function ? profile->functions.items[slow->cause_function].name : NULL;
}

static void put_slowest(struct buffer *out, const struct profile *profile,
			const struct span_summary *summary)
{
	put_printable_line(out, "  %7s  %7s  %7s  %7s  %8s  %s", "Slowest", "Running", "Waiting",
			   "At", "Thread", "Largest part");
	vector_for_each(slow, &summary->slowest) {
		const struct span_call *call = slow->call;
		SCOPED(memory_release)
		char *thread = call->tid ? string_printf("%d", call->tid) : string_copy("several");
		SCOPED(memory_release)
		char *cause = slow->cause_ns ?
				      string_printf("%s %s in %s", format_time(slow->cause_ns).text,
						    wait_reason_name(slow->cause_reason),
						    cause_name(profile, slow) ?: UNKNOWN_NAME) :
				      string_copy("no sample");
		put_printable_line(
			out, "  %7s  %7s  %7s  %7s  %8s  %s", format_time(call->duration_ns).text,
			slow->running_ns ? format_time(slow->running_ns).text : "-",
			slow->waiting_ns ? format_time(slow->waiting_ns).text : "-",
			format_time(call->start_ns - MIN(profile->start_ns, call->start_ns)).text,
			thread, cause);
	}
}

void spans_put_text(struct buffer *out, const struct profile *profile,
		    const span_summary_vector *summaries)
{
	vector_for_each(summary, summaries) {
		const struct span_function *function = summary->function;
		buffer_put_text(out, out->size ? "\n" : "");
		put_printable_line(out, "%s: %s call%s, %s in all", function->name,
				   format_count(function->totals.calls).text,
				   function->totals.calls == 1 ? "" : "s",
				   format_time(function->totals.total_ns).text);
		if (summary->timed_calls) {
			put_printable_line(out, "  p50 %s, p90 %s, p99 %s, p99.9 %s, max %s",
					   format_time(summary->p50_ns).text,
					   format_time(summary->p90_ns).text,
					   format_time(summary->p99_ns).text,
					   format_time(summary->p999_ns).text,
					   format_time(summary->max_ns).text);
			put_histogram(out, summary);
		}
		if (summary->slowest.count)
			put_slowest(out, profile, summary);
		SCOPED(string_vector_deinit) string_vector caveats = { 0 };
		list_caveats(summary, &caveats);
		vector_for_each(caveat, &caveats)
			put_printable_line(out, "  Note: %s", *caveat);
	}
}

static void put_json_lists(struct buffer *out, const struct profile *profile,
			   const struct span_summary *summary)
{
	json_open(out, "histogram", '[');
	vector_for_each(bar, &summary->histogram) {
		json_open(out, NULL, '{');
		json_u64(out, "from_ns", bar->from_ns);
		json_u64(out, "calls", bar->calls);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "slowest", '[');
	vector_for_each(slow, &summary->slowest) {
		json_open(out, NULL, '{');
		json_i64(out, "pid", slow->call->pid);
		json_i64(out, "tid", slow->call->tid);
		json_u64(out, "start_ns", slow->call->start_ns);
		json_u64(out, "duration_ns", slow->call->duration_ns);
		json_u64(out, "running_ns", slow->running_ns);
		json_u64(out, "waiting_ns", slow->waiting_ns);
		json_string(out, "cause_function", cause_name(profile, slow));
		json_string(out, "cause_state",
			    slow->cause_ns ? wait_reason_name(slow->cause_reason) : NULL);
		json_u64(out, "cause_ns", slow->cause_ns);
		json_close(out, '}');
	}
	json_close(out, ']');
	SCOPED(string_vector_deinit) string_vector caveats = { 0 };
	list_caveats(summary, &caveats);
	json_open(out, "notes", '[');
	vector_for_each(caveat, &caveats)
		json_string(out, NULL, *caveat);
	json_close(out, ']');
}

void spans_put_json(struct buffer *out, const struct profile *profile,
		    const span_summary_vector *summaries)
{
	json_open(out, "spans", '[');
	vector_for_each(summary, summaries) {
		const struct span_totals *totals = &summary->function->totals;
		json_open(out, NULL, '{');
		json_string(out, "function", summary->function->name);
		json_u64(out, "calls", totals->calls);
		json_u64(out, "unfinished_calls", unfinished_calls(summary));
		json_u64(out, "cut_calls", totals->cut_calls);
		json_u64(out, "total_ns", totals->total_ns);
		json_u64(out, "p50_ns", summary->p50_ns);
		json_u64(out, "p90_ns", summary->p90_ns);
		json_u64(out, "p99_ns", summary->p99_ns);
		json_u64(out, "p999_ns", summary->p999_ns);
		json_u64(out, "max_ns", summary->max_ns);
		put_json_lists(out, profile, summary);
		json_close(out, '}');
	}
	json_close(out, ']');
}
