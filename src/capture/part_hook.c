#include "capture/part_hook.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { MAX_RUNS = 32 };

void part_hook_init(struct part_hook *hook, const char *command, struct notes *notes)
{
	*hook = (struct part_hook){ command, getpriority(PRIO_PROCESS, 0), notes };
}

static void reap(struct part_hook *hook, int flags)
{
	size_t kept = 0;
	vector_for_each(run, &hook->runs) {
		int status = 0;
		if (TEMP_FAILURE_RETRY(waitpid(run->pid, &status, flags)) == 0) {
			hook->runs.items[kept++] = *run;
			continue;
		}
		if (status)
			notes_add(hook->notes, "--switch-output-exec failed on %s with status %d",
				  run->path,
				  WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
		free(run->path);
	}
	hook->runs.count = kept;
}

void part_hook_deinit(struct part_hook *hook)
{
	reap(hook, 0);
	vector_deinit(&hook->runs);
}

// In a process group of its own, so that the Ctrl-C that ends the recording does not end it too.
static int spawn(char *const *words, pid_t *pid)
{
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	int failure = posix_spawn(pid, "/bin/sh", &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

static bool mentions_path(const char *command)
{
	return strstr(command, "$1") || strstr(command, "${1") || strstr(command, "$@");
}

void part_hook_run(struct part_hook *hook, const char *path)
{
	reap(hook, WNOHANG);
	SCOPED(memory_release)
	char *script =
		string_printf("%s%s", hook->command, mentions_path(hook->command) ? "" : " \"$1\"");
	struct hook_run run = { .path = string_copy(path) };
	char *const words[] = { "sh", "-c", script, "sh", run.path, NULL };
	int own_nice = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, hook->nice);
	int failure = hook->runs.count < MAX_RUNS ? spawn(words, &run.pid) : EAGAIN;
	setpriority(PRIO_PROCESS, 0, own_nice);
	if (!failure) {
		vector_push(&hook->runs, run);
		return;
	}
	notes_add(hook->notes, "--switch-output-exec was not run on %s: %s", path,
		  hook->runs.count < MAX_RUNS ? strerror(failure) :
						"too many earlier runs have not ended");
	free(run.path);
}
