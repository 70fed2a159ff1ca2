#include "capture/target/workload.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "base/buffer.h"

struct workload {
	char *const *words;
	pid_t pid;
	int gate; // See await_release. The child answers with errno, or closes it by exec.
	struct file_owner user;
	bool exited;
	int wait_status;
	struct rusage usage;
};

static bool become(const struct file_owner *user)
{
	const struct passwd *account = getpwuid(user->uid);
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	return (account ? initgroups(account->pw_name, user->gid) : setgroups(0, NULL)) == 0 &&
	       setgid(user->gid) == 0 && setuid(user->uid) == 0;
}

// Takes variables for the environment, each "NAME=VALUE" with its NUL, until an empty one comes.
static bool await_release(int gate)
{
	SCOPED(buffer_deinit) struct buffer variable = { 0 };
	for (char byte; TEMP_FAILURE_RETRY(read(gate, &byte, 1)) == 1;) {
		if (byte) {
			buffer_put_u8(&variable, byte);
			continue;
		}
		if (!variable.size)
			return true;
		char *name = buffer_text(&variable), *value = strchr(name, '=');
		*value++ = '\0';
		setenv(name, value, true);
		variable.size = 0;
	}
	return false;
}

static _Noreturn void run_child(const struct workload_settings *settings, int gate)
{
	if (!await_release(gate))
		_exit(EXIT_FAILURE);
	if (settings->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!settings->user || become(settings->user))
		execvp(settings->words[0], settings->words);
	int failure = errno;
	send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
	_exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

struct error *workload_create(const struct workload_settings *settings, struct workload **out)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_create(errno, "cannot start %s", settings->words[0]);
	SCOPED(fd_release) int ours = ends[0];
	SCOPED(fd_release) int theirs = ends[1];
	signal(SIGCHLD, SIG_DFL); // If it came ignored, the status would be thrown away.
	pid_t pid = fork();
	if (pid < 0)
		return error_hint(error_create(errno, "cannot start %s", settings->words[0]),
				  "raise the limit on processes (ulimit -u)");
	if (pid == 0) {
		close(ours);
		run_child(settings, theirs);
	}
	*out = NEW(struct workload);
	**out = (struct workload){ .words = settings->words,
				   pid,
				   fd_take(&ours),
				   settings->user ? *settings->user :
						    (struct file_owner){ getuid(), getgid() } };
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

char *const *workload_words(const struct workload *workload)
{
	return workload->words;
}

char *program_find_on_path(const char *name)
{
	if (strchr(name, '/'))
		return string_copy(name);
	SCOPED(memory_release) char *folders = string_copy(getenv("PATH") ?: "/bin:/usr/bin");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		SCOPED(memory_release)
		char *path = string_printf("%s/%s", *folder ? folder : ".", name);
		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

char *workload_find_program(const struct workload *workload)
{
	return program_find_on_path(workload->words[0]);
}

bool workload_changes_user(const struct workload *workload)
{
	SCOPED(memory_release) char *path = workload_find_program(workload);
	struct stat file;
	struct statvfs mount;
	return path && stat(path, &file) == 0 &&
	       ((file.st_mode & S_ISUID && file.st_uid != workload->user.uid) ||
		(file.st_mode & S_ISGID && file.st_gid != workload->user.gid)) &&
	       statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOSUID) &&
	       prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

void workload_set_variable(struct workload *workload, const char *name, const char *value)
{
	SCOPED(memory_release) char *variable = string_printf("%s=%s", name, value);
	send(workload->gate, variable, strlen(variable) + 1, MSG_NOSIGNAL);
}

struct error *workload_start(struct workload *workload)
{
	SCOPED(fd_release) int gate = fd_take(&workload->gate);
	int failure = 0;
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(gate, &failure, sizeof failure)) != sizeof failure)
		return NULL;
	workload_wait(workload);
	const char *program = workload->words[0];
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

bool workload_has_exited(struct workload *workload)
{
	// While this process traces the command its stops are reported too, and must be left alone.
	siginfo_t info = { 0 };
	if (!workload->exited &&
	    (waitid(P_PID, workload->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	     (info.si_pid && info.si_code != CLD_TRAPPED)))
		workload_wait(workload);
	return workload->exited;
}

void workload_wait(struct workload *workload)
{
	if (!workload->exited)
		TEMP_FAILURE_RETRY(
			wait4(workload->pid, &workload->wait_status, 0, &workload->usage));
	workload->exited = true;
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
