#include "cmd/shared/recorder.h"

#include "base/units.h"
#include "capture/capture.h"
#include "capture/heap/preload.h"
#include "cmd/shared/guest_options.h"
#include "model/mapped_binary.h"

// How long a command gets to answer Ctrl-C in its own way, and then to answer SIGTERM.
enum { INTERRUPT_GRACE_MS = 1000, TERMINATE_GRACE_MS = 5000 };

static struct error *check_settings(const struct capture_settings *settings)
{
	const struct {
		bool clash;
		const char *flags;
	} pairs[] = {
		{ settings->rate_hz && settings->period, "-F and -c" },
		{ settings->heap.wanted && settings->no_inherit, "--heap and --no-inherit" },
		{ settings->only_user && settings->only_kernel, "--all-user and --all-kernel" },
		{ settings->only_user_stacks && settings->only_kernel_stacks,
		  "--user-callchains and --kernel-callchains" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (pairs[i].clash)
			return error_hint(error_create(0, "%s exclude each other", pairs[i].flags),
					  "leave out one of them");
	if (settings->wait_threshold_ns && !settings->waits)
		return error_hint(
			error_create(0, "a threshold for waits was given, but none are recorded"),
			"add --off-cpu");
	return NULL;
}

static void apply_guest(struct recorder_args *args, const struct guest_args *guest)
{
	args->capture.with_guest = guest->guest;
	args->capture.only_guest = guest->guest && !guest->host;
	args->capture.only_host = guest->host && !guest->guest;
	guest_name_files(guest, &args->pipeline.binaries);
}

// Unless its terms say otherwise, a trigger has no stack, and an event that the kernel makes in
// software fires every time, whatever -F and -c say.
static void make_trigger(struct event *event)
{
	event->is_trigger = true;
	if (!event->call_graph)
		event->call_graph = string_copy("no");
	uint32_t type = event->attr.type;
	if (!(event->chosen & CHOSE_RATE) && !event_counts_time(event) &&
	    (type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT ||
	     type == PERF_TYPE_SOFTWARE)) {
		event->chosen |= CHOSE_RATE;
		event->attr.sample_period = 1;
	}
}

struct error *recorder_parse_events(const struct recorder_args *args, event_vector *out)
{
	bool needs_clock = args->capture.max_overhead;
	struct error *err =
		event_args_parse(&args->events, needs_clock ? "cpu-clock" : "cycles", out);
	// As in perf. A guest cannot be sampled precisely from its host.
	if (!args->events.requests.count && !args->capture.with_guest && !needs_clock)
		vector_for_each(event, out)
			event_ask_highest_precision(event);
	size_t sampled = out->count;
	vector_for_each(text, &args->trigger_events)
		err = err ?: events_parse(*text, out);
	for (size_t i = sampled; i < out->count; i++)
		make_trigger(&out->items[i]);
	return err;
}

static struct error *prepare(struct recorder *recorder, struct recorder_args *args)
{
	struct invocation *call = recorder->call;
	if (call->guest)
		apply_guest(args, call->guest);
	if (args->capture.max_overhead && !args->capture.stacks.method)
		args->capture.stacks.method = STACKS_WHOLE;
	struct error *err = check_settings(&args->capture);
	if (!err)
		err = recorder_parse_events(args, &recorder->events);
	if (!err)
		err = target_settle(&args->capture.target, call->operands.count, call->notes);
	struct workload_settings command = { call->operands.words, args->command_user,
					     args->data_on_stdout };
	if (!err && call->operands.count)
		err = workload_create(&command, &recorder->workload);
	return err ? err : signals_init(&recorder->signals);
}

static void forward_note(void *notes, const char *text)
{
	notes_add(notes, "%s", text);
}

// They load while the kernel checks the BPF programs, rather than while the target runs.
static void prefetch_kernel_names(struct recorder *recorder)
{
	const struct mapping_record *kernel = capture_kernel(recorder->capture);
	struct binary_set *binaries = pipeline_binaries(recorder->pipeline);
	if (kernel && !recorder->args->capture.only_user && !recorder->args->needs_no_kernel_names)
		binary_set_prefetch(binaries, mapping_from_record(binaries, kernel).binary);
}

struct error *recorder_open(struct recorder *recorder, struct recorder_args *args,
			    struct invocation *call)
{
	*recorder = (struct recorder){ .call = call, .args = args };
	struct error *err = prepare(recorder, args);
	if (err)
		return err;
	recorder->notes = notes_create(forward_note, call->notes);
	notes_hold(recorder->notes, true); // A failure is one line, without what led up to it.
	if (args->threshold_lacks_unit)
		notes_add(recorder->notes, "the threshold for waits is %s",
			  format_time(args->capture.wait_threshold_ns).text);
	if (args->capture.heap.wanted)
		args->capture.heap.library = heap_preload_prepare(
			target_is_command(&args->capture.target) ? recorder->workload : NULL,
			recorder->notes);
	recorder->capture = capture_create(&(struct capture_request){
		.settings = &args->capture,
		.events = &recorder->events,
		.workload = recorder->workload,
		.command = call->operands.words,
		.signals = &recorder->signals,
		.command_line = call->command_line,
		.guest_kallsyms = args->pipeline.binaries.guest_kallsyms,
		.guest_modules = args->pipeline.binaries.guest_modules,
		.notes = recorder->notes,
	});
	recorder->pipeline =
		pipeline_create(capture_as_source(recorder->capture), &args->pipeline, call->notes);
	recorder->recording = pipeline_recording(recorder->pipeline);
	prefetch_kernel_names(recorder);
	if (!(err = capture_start(recorder->capture)))
		notes_hold(recorder->notes, false);
	else if (recorder->workload && workload_has_exited(recorder->workload))
		call->status = workload_status(recorder->workload);
	return err;
}

void recorder_close(struct recorder *recorder)
{
	pipeline_destroy(recorder->pipeline);
	notes_destroy(recorder->notes);
	workload_destroy(recorder->workload);
	events_deinit(&recorder->events);
	signals_deinit(&recorder->signals);
	*recorder = (struct recorder){ 0 };
}

// Whether the command is there only to say how long to record something else.
static bool command_is_timer(const struct recorder *recorder)
{
	return target_has_tasks(&recorder->args->capture.target);
}

static struct error *mention_command(struct recorder *recorder, struct error *err)
{
	if (!err || !recorder->workload || workload_has_exited(recorder->workload))
		return err;
	if (!command_is_timer(recorder))
		return error_wrap(err, "%s runs on unrecorded as pid %d",
				  recorder->call->operands.words[0],
				  workload_pid(recorder->workload));
	workload_signal(recorder->workload, SIGTERM);
	return err;
}

static struct error *run_pipeline(struct recorder *recorder, struct sink *sink)
{
	struct error *err = pipeline_run(recorder->pipeline, sink);
	capture_stop(recorder->capture);
	recorder->recording->health.capture.complete = !err;
	return err;
}

struct error *recorder_run(struct recorder *recorder, struct sink *sink)
{
	return mention_command(recorder, run_pipeline(recorder, sink));
}

// Passes everything to the file, and the rounds to an observer too.
struct tee {
	struct sink sink;
	struct sink *file, *observer;
};

static struct error *tee_sample(struct sink *sink, const struct sample *sample)
{
	struct sink *file = CONTAINER_OF(sink, struct tee, sink)->file;
	struct error *err = file->sample(file, sample);
	sink->done = file->done;
	return err;
}

static struct error *tee_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct sink *file = CONTAINER_OF(sink, struct tee, sink)->file;
	struct error *err = file->sideband(file, sideband);
	sink->done = file->done;
	return err;
}

static struct error *tee_round(struct sink *sink, const struct machine *machine, uint64_t time_ns)
{
	const struct tee *tee = CONTAINER_OF(sink, struct tee, sink);
	struct error *err = tee->file->round(tee->file, machine, time_ns);
	sink->done = tee->file->done;
	return err ?: tee->observer->round(tee->observer, machine, time_ns);
}

static void tee_forget(void *sink, struct binary *binary)
{
	struct sink *file = CONTAINER_OF(sink, struct tee, sink)->file;
	file->forget(file, binary);
}

static uint64_t sweep_for_part(void *capture)
{
	return capture_sweep(capture);
}

struct error *recorder_write(struct recorder *recorder, const struct file_sink_settings *settings,
			     struct sink *observer)
{
	struct file_sink_settings with_sweep = *settings;
	with_sweep.rotation.sweep = sweep_for_part;
	with_sweep.rotation.sweep_context = recorder->capture;
	SCOPED(file_sink_release) struct file_sink *file = NULL;
	struct error *err =
		file_sink_create(recorder->pipeline, &with_sweep, recorder->call->notes, &file);
	if (err) {
		capture_stop(recorder->capture);
		return mention_command(recorder, err);
	}
	struct tee tee = { *file_sink_as_sink(file), file_sink_as_sink(file), observer };
	tee.sink.sample = tee_sample;
	tee.sink.sideband = tee_sideband;
	tee.sink.round = tee_round;
	tee.sink.forget = tee_forget;
	err = run_pipeline(recorder, observer ? &tee.sink : tee.file);
	err = error_first(err, file_sink_finish(file));
	recorder->written = file_sink_totals(file);
	return mention_command(recorder, err);
}

void recorder_sweep(struct recorder *recorder)
{
	capture_sweep(recorder->capture);
}

// Gives up at the deadline, or at another Ctrl-C.
static bool await_command(struct recorder *recorder, uint64_t milliseconds)
{
	struct event_loop loop = { &recorder->signals, .workload = recorder->workload };
	event_loop_set_timer(&loop, 0, monotonic_ns(), milliseconds * NS_PER_MS + 1);
	for (struct loop_event event; (event = event_loop_next(&loop)).kind == LOOP_SIGNAL;)
		if (signal_asks_to_stop(event.signal.number))
			break;
	return workload_has_exited(recorder->workload);
}

void recorder_settle_command(struct recorder *recorder)
{
	struct invocation *call = recorder->call;
	struct workload *command = recorder->workload;
	struct capture_end end = capture_stop(recorder->capture);
	int signal = end.cause == END_SIGNAL ? end.signal.number : 0;
	bool is_interrupt = signal == SIGINT || signal == SIGQUIT;
	if (signal && !is_interrupt)
		notes_add(call->notes, "SIG%s ended the recording", sigabbrev_np(signal));
	if (!command)
		return;
	if (is_interrupt && !end.signal.from_terminal)
		workload_signal(command, signal);
	bool terminated = !await_command(recorder, is_interrupt ? INTERRUPT_GRACE_MS : 0) &&
			  (!signal || is_interrupt || command_is_timer(recorder));
	if (terminated)
		workload_signal(command, SIGTERM);
	if (!await_command(recorder, terminated ? TERMINATE_GRACE_MS : 0)) {
		notes_add(call->notes, "%s runs on as pid %d", call->operands.words[0],
			  workload_pid(command));
		call->status = signal ? 128 + signal : 0;
		return;
	}
	int fatal = workload_fatal_signal(command);
	if (terminated && fatal == SIGTERM)
		return;
	call->status = workload_status(command);
	if (fatal && fatal != signal && fatal != SIGINT)
		notes_add(call->notes, "%s was ended by a signal: %s", call->operands.words[0],
			  strsignal(fatal));
}
