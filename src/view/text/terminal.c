#include "view/text/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"

enum { FLUSH_SIZE = 64 * 1024 };

// The shell command that pages, or NULL for none.
static const char *pager_command(void)
{
	const char *command = getenv("PERF_PAGER");
	if (!command)
		command = getenv("PAGER");
	if (!command)
		return access("/usr/bin/less", X_OK) == 0 ? "/usr/bin/less" : NULL;
	return *command && !text_equal(command, "cat") ? command : NULL;
}

static pid_t spawn_pager(const char *command, int input_fd)
{
	// For less: quit if one screen is enough, pass colours, cut long lines, leave the text on
	// the screen. A pager that is not installed must not swallow the output.
	SCOPED(memory_release)
	char *script = string_printf("export LESS=\"${LESS-FRSX}\"\n%s\n[ $? != 127 ] || exec cat",
				     command);
	char *words[] = { "sh", "-c", script, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	pid_t pid = 0;
	int failure = posix_spawn(&pid, "/bin/sh", &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	return failure ? 0 : pid;
}

// Returns a copy of what `fd` was.
static int divert(int fd, int to_fd)
{
	int saved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (saved >= 0)
		dup2(to_fd, fd);
	return saved;
}

static void restore(int fd, int saved)
{
	if (saved < 0)
		return;
	dup2(saved, fd);
	close(saved);
}

void pager_start(struct pager *pager)
{
	const char *command = pager_command();
	int ends[2];
	if (!command || !isatty(STDOUT_FILENO) || pipe2(ends, O_CLOEXEC) != 0)
		return;
	fflush(stdout);
	pager->pid = spawn_pager(command, ends[0]);
	if (pager->pid) {
		signal(SIGPIPE, SIG_IGN);
		pager->saved_stdout = divert(STDOUT_FILENO, ends[1]);
		pager->saved_stderr = isatty(STDERR_FILENO) ? divert(STDERR_FILENO, ends[1]) : -1;
	}
	close(ends[0]);
	close(ends[1]);
}

void pager_stop(struct pager *pager)
{
	if (!pager->pid)
		return;
	fflush(stdout);
	clearerr(stdout); // Leaving the pager early is no failure.
	restore(STDOUT_FILENO, pager->saved_stdout);
	restore(STDERR_FILENO, pager->saved_stderr);
	// Ctrl-C is the pager's now, or it would be left fighting the shell for the terminal.
	sighandler_t before = signal(SIGINT, SIG_IGN);
	while (waitpid(pager->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	signal(SIGINT, before);
	pager->pid = 0;
}

bool flush_text(struct buffer *text, FILE *out, bool last)
{
	if (text->size >= FLUSH_SIZE || (last && text->size)) {
		fwrite(text->bytes, 1, text->size, out);
		text->size = 0;
	}
	return !ferror_unlocked(out);
}

struct error *colour_mode_parse(void *field, const char *value)
{
	static const char *const names[] = {
		[COLOUR_AUTO] = "auto",
		[COLOUR_NEVER] = "never",
		[COLOUR_ALWAYS] = "always",
	};
	for (size_t mode = 0; mode < ARRAY_SIZE(names); mode++) {
		if (text_equal(value, names[mode])) {
			*(enum colour_mode *)field = mode;
			return NULL;
		}
	}
	return error_hint(error_create(0, "'%s' is not a colour mode", value),
			  "use always, never or auto");
}

bool colour_wanted(enum colour_mode mode, int fd)
{
	if (mode != COLOUR_AUTO)
		return mode == COLOUR_ALWAYS;
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(fd) && !(refusal && *refusal) && terminal && !text_equal(terminal, "dumb");
}

const char *colour_of_percent(double percent)
{
	return fabs(percent) >= 5 ? COLOUR_RED : fabs(percent) > 0.5 ? COLOUR_GREEN : NULL;
}

void put_coloured(struct buffer *out, const char *colour, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	buffer_put_text(out, colour ? colour : "");
	buffer_vprintf(out, fmt, args);
	va_end(args);
	buffer_put_text(out, colour ? COLOUR_RESET : "");
}
