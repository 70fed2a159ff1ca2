// The running system as a source of records.
//
//   rings, tracer -> readers -> queue -> feed -> stages -> pipeline
//
// create_stages lists the stages. The readers and the supervisor have threads of their own; the
// rest runs in the source's `next`.
#pragma once

#include "capture/settings.h"
#include "capture/supervisor.h"
#include "format/source.h"

struct capture;

// All of it must outlive the capture.
struct capture_request {
	const struct capture_settings *settings;
	event_vector *events;
	// Held before its exec, or NULL. Beside another target it only sets the length.
	struct workload *workload;
	char *const *command; // The workload's words.
	struct signals *signals;
	char *const *command_line; // dwell's own.
	const char *guest_kallsyms, *guest_modules; // Or NULL.
	struct notes *notes;
};

// It raises the calling thread's priority until capture_stop, for the threads that the pipeline
// starts to inherit. The recording has no events yet.
struct capture *capture_create(const struct capture_request *request);
struct source *capture_as_source(struct capture *capture); // Destroying that ends the capture.
// The mapping of the kernel, as a record will tell it; NULL if this user cannot see it.
const struct mapping_record *capture_kernel(const struct capture *capture);

// Opens the events, and starts them and the workload. After a failure it can only be destroyed.
struct error *capture_start(struct capture *capture);

// Once it has started: what adds system calls up; NULL if BPF does not.
struct syscall_tracer *capture_syscall_tracer(const struct capture *capture);

// Has the waits that are open reported, and returns a time by which the source will have.
uint64_t capture_sweep(struct capture *capture);
// Ends the capture unless it has ended, and makes the recording's health final.
struct capture_end capture_stop(struct capture *capture);
