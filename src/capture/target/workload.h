// The command that dwell starts. It is held before exec, so that events can be attached first.
#pragma once

#include <sys/resource.h>

#include "base/output_file.h"
#include "base/units.h"

struct workload_settings {
	char *const *words; // Ends in NULL, and must outlive the workload.
	const struct file_owner
		*user; // Whom to run it as, with that user's groups and home; or NULL.
	bool stdout_to_stderr; // Standard output carries dwell's own data.
};

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 }; // As a shell has them.

struct workload;

// Forks. The command inherits the signal mask and the limits of this moment, so call this before
// signals_init, before raising a limit, and before starting a thread.
struct error *workload_create(const struct workload_settings *settings, struct workload **out);
// A command that was never started is ended; one that was runs on. Accepts NULL.
void workload_destroy(struct workload *workload);
DEFINE_RELEASE(workload)

// A program's path as execvp will find it, or NULL. The caller frees it.
char *program_find_on_path(const char *name);

pid_t workload_pid(const struct workload *workload);
// Whether its exec will give it another user or group. The kernel then closes its own events.
bool workload_changes_user(const struct workload *workload);
char *const *workload_words(const struct workload *workload);
char *workload_find_program(const struct workload *workload); // To be freed; or NULL.
// Changes its environment, before it is started.
void workload_set_variable(struct workload *workload, const char *name, const char *value);
// Lets it exec, and returns once it has. If that failed it has exited, with one of the two above.
struct error *workload_start(struct workload *workload);
void workload_signal(struct workload *workload, int signal); // Does nothing once it has exited.

// Whether it has exited, without blocking. SIGCHLD, which signals.h reports, says when to ask.
bool workload_has_exited(struct workload *workload);
void workload_wait(struct workload *workload);

// These are valid once it has exited.
int workload_status(const struct workload *workload); // 128 + N after signal N.
int workload_fatal_signal(const struct workload *workload); // Or 0.
const struct rusage *workload_usage(const struct workload *workload); // With its reaped children.

static inline uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}
