#include "capture/workload.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/vector.h"

struct workload {
	const char *program;
	pid_t pid;
	int gate; // A byte releases the child; it answers with errno, or closes it by exec.
	bool exited;
	int wait_status;
	struct rusage usage;
};

typedef VECTOR(gid_t) group_vector;

// Looked up before the fork, as the name service is not safe to use after one.
static void find_groups(const struct file_owner *user, group_vector *groups)
{
	const struct passwd *account = getpwuid(user->uid);
	int count = 0;
	if (account)
		getgrouplist(account->pw_name, user->gid, NULL, &count);
	vector_reserve(groups, (size_t)count + 1);
	if (account && getgrouplist(account->pw_name, user->gid, groups->items, &count) >= 0)
		groups->count = count;
}

static bool become(const struct file_owner *user, const group_vector *groups)
{
	return setgroups(groups->count, groups->items) == 0 && setgid(user->gid) == 0 &&
	       setuid(user->uid) == 0;
}

static _Noreturn void run_child(const struct workload_settings *settings,
				const group_vector *groups, int gate)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	if (settings->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!settings->user || become(settings->user, groups))
		execvp(settings->words[0], settings->words);
	int failure = errno;
	send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

struct error *workload_create(const struct workload_settings *settings, struct workload **out)
{
	SCOPED(vector_release) group_vector groups = { 0 };
	if (settings->user)
		find_groups(settings->user, &groups);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_hint(error_create(errno, "cannot start %s", settings->words[0]),
				  "raise the limit on open files (ulimit -n)");
	SCOPED(fd_release) int ours = ends[0];
	SCOPED(fd_release) int theirs = ends[1];
	signal(SIGCHLD, SIG_DFL); // If it came ignored, the status would be thrown away.
	pid_t pid = fork();
	if (pid < 0)
		return error_hint(error_create(errno, "cannot start %s", settings->words[0]),
				  "raise the limit on processes (ulimit -u)");
	if (pid == 0) {
		close(ours);
		run_child(settings, &groups, theirs);
	}
	*out = NEW(struct workload);
	**out = (struct workload){ settings->words[0], pid, fd_take(&ours) };
	return NULL;
}

void workload_destroy(struct workload *workload)
{
	if (workload && workload->gate >= 0) {
		close(workload->gate);
		workload_signal(workload, SIGKILL);
		workload_wait(workload);
	}
	free(workload);
}

pid_t workload_pid(const struct workload *workload)
{
	return workload->pid;
}

struct error *workload_start(struct workload *workload)
{
	SCOPED(fd_release) int gate = fd_take(&workload->gate);
	int failure = 0;
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(gate, &failure, sizeof failure)) != sizeof failure)
		return NULL;
	workload_wait(workload);
	const char *program = workload->program;
	struct error *err = error_create(failure, "cannot run %s", program);
	if (failure == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
		return error_hint(err, "it is not on PATH; write ./%s", program);
	if (failure == ENOENT)
		return error_hint(err, "check its name, or give its whole path");
	return error_hint(err, "check that it is a program, and that it may be executed");
}

void workload_signal(struct workload *workload, int signal)
{
	if (!workload->exited)
		kill(workload->pid, signal);
}

static bool reap(struct workload *workload, int flags)
{
	if (workload->exited)
		return true;
	pid_t pid = TEMP_FAILURE_RETRY(
		wait4(workload->pid, &workload->wait_status, flags, &workload->usage));
	// While this process traces the command, its stops are reported here too.
	workload->exited = pid < 0 || (pid > 0 && !WIFSTOPPED(workload->wait_status));
	return workload->exited;
}

bool workload_has_exited(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

void workload_wait(struct workload *workload)
{
	while (!reap(workload, 0))
		continue;
}

int workload_fatal_signal(const struct workload *workload)
{
	return WIFSIGNALED(workload->wait_status) ? WTERMSIG(workload->wait_status) : 0;
}

int workload_status(const struct workload *workload)
{
	int signal = workload_fatal_signal(workload);
	return signal ? 128 + signal : WEXITSTATUS(workload->wait_status);
}

const struct rusage *workload_usage(const struct workload *workload)
{
	return &workload->usage;
}
