// Text for people at a terminal: a pager, and colours.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

// A zeroed one is not running.
struct pager {
	pid_t pid;
	int saved_stdout, saved_stderr; // The latter is -1 if standard error was left alone.
};

// If standard output is a terminal, sends it through $PERF_PAGER, $PAGER or less, and standard
// error too if that is a terminal. Start it after any progress bar has ended, just before printing.
// Without a pager, output goes on as it did. SIGPIPE is ignored from here on, so a command that
// prints much should stop once ferror(stdout) is set: the user has left the pager.
void pager_start(struct pager *pager);
// Flushes, and waits for the user to leave the pager. Usable as a guard.
void pager_stop(struct pager *pager);

// Writes the text out and empties it, once it is large or if it is the `last`. Returns false if
// nobody is reading any more.
bool flush_text(struct buffer *text, FILE *out, bool last);

#define CLEAR_SCREEN "\033[H\033[2J"

enum colour_mode { COLOUR_AUTO, COLOUR_NEVER, COLOUR_ALWAYS };

// For an ARG_CUSTOM option on an enum colour_mode: "always", "never" or "auto".
struct error *colour_mode_parse(void *field, const char *value);
// Automatic means: on a terminal that is not dumb, unless NO_COLOR is set. Ask before pager_start.
bool colour_wanted(enum colour_mode mode, int fd);

#define COLOUR_RED "\033[31m"
#define COLOUR_GREEN "\033[32m"
#define COLOUR_BLUE "\033[34m"
#define COLOUR_MAGENTA "\033[35m"
#define COLOUR_BOLD "\033[1m"
#define COLOUR_FAINT "\033[2m"
#define COLOUR_RESET "\033[m"

// perf's scale: red from 5%, green from 0.5%, and below that NULL.
const char *colour_of_percent(double percent);
// As buffer_printf, in a colour unless that is NULL.
void put_coloured(struct buffer *out, const char *colour, const char *fmt, ...) PRINTF_LIKE(3, 4);
