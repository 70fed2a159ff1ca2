// What `record`, `run` and `top` share: the options that describe a capture, and the wiring of a
// command, a live source and a pipeline.
#pragma once

#include "capture/settings.h"
#include "capture/signals.h"
#include "cmd/command.h"
#include "kernel/events/event_parse.h"
#include "stream/writing/file_sink.h"

// A command sets its own defaults here, such as capture.stacks.method and capture.waits.
struct recorder_args {
	struct event_args events; // Without any: cycles, or else cpu-clock.
	string_vector trigger_events; // Of --switch-output-event.
	struct capture_settings capture;
	struct pipeline_settings pipeline;
	const struct file_owner *command_user; // Whom to run the command as, or NULL.
	bool data_on_stdout; // So the command's output goes to standard error.
	bool needs_no_kernel_names;
	bool threshold_lacks_unit; // So it is echoed with one.
};

// Include these with ARG_TABLE at the offset of a struct recorder_args.
extern const struct option_spec recorder_target_options[]; // -p -t -a -C -G -u --no-inherit
extern const struct option_spec recorder_sampling_options[]; // -e -F -c -m --all-user, ...
extern const struct option_spec recorder_stack_options[]; // -g --call-graph --off-cpu, ...
extern const struct option_spec recorder_ring_options[]; // -m alone
extern const struct option_spec recorder_call_graph_options[]; // -g --call-graph alone
extern const struct option_spec recorder_span_options[]; // --span
extern const struct option_spec recorder_heap_options[]; // --heap
extern const struct option_spec recorder_queue_options[]; // --lossless --queue-size
// Sets the event and the rate that suit a recording with waits, unless they were chosen.
void recorder_default_to_wall_time(struct recorder_args *args);
void recorder_args_deinit(struct recorder_args *args); // Call it from the command's `deinit`.

// A zeroed one is closed.
struct recorder {
	struct pipeline *pipeline;
	// Its health is up to date at each round, and final once the pipeline has run.
	struct recording *recording;
	struct capture *capture; // The pipeline's source.
	struct workload *workload; // The command, or NULL.
	struct invocation *call;
	const struct recorder_args *args;
	event_vector events;
	struct signals signals;
	struct notes *notes; // The capture's, on their way to the call's.
	struct file_totals written; // Set when recorder_write returns.
};

// All the events that `args` asks for. After an error, `out` may hold some of them.
struct error *recorder_parse_events(const struct recorder_args *args, event_vector *out);

// Opens the events, and starts the command in call->operands if there is one. From here on SIGINT,
// SIGTERM and SIGHUP end the capture and not the process. `args` must outlive the recorder. No file
// has been touched yet, so call output_file_check first.
struct error *recorder_open(struct recorder *recorder, struct recorder_args *args,
			    struct invocation *call);
void recorder_close(struct recorder *recorder); // Usable as a guard.

// Both run until the target exits, a signal or the duration ends the capture, or the sink is done.
struct error *recorder_run(struct recorder *recorder, struct sink *sink);
// `observer` may be NULL; it gets the rounds alone, as for a status line.
struct error *recorder_write(struct recorder *recorder, const struct file_sink_settings *file,
			     struct sink *observer);

// Has the waits of threads that are still blocked delivered within a round or two. A sink may call
// it. The end of a capture and each new part of a file do so by themselves.
void recorder_sweep(struct recorder *recorder);

// After a run that succeeded: sets call->status to the command's. A command that has not exited is
// ended if the user ended the capture (Ctrl-C, a limit), and otherwise runs on, with a note.
void recorder_settle_command(struct recorder *recorder);
