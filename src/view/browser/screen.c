#include "view/browser/screen.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <termios.h>

#include "base/file.h"
#include "view/browser/pen.h"
#include "view/text/terminal.h"

enum { ESCAPE_DELAY_MS = 40, BACKGROUND_CHECK_MS = 200 };
enum { CONTROL_L = 12, ESCAPE = 27, DELETE = 127 };

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };
static const int steering_signals[] = { SIGWINCH, SIGTSTP, SIGCONT };
static const int crash_signals[] = { SIGSEGV, SIGABRT, SIGFPE, SIGILL };

struct screen {
	SCREEN *curses;
	FILE *keyboard;
	int steering_fd;
	int ending_fd; // Never read, so that the signal is still pending when it is unblocked.
	int end_fd;
	sigset_t earlier_mask;
	bool quitting;
};

// What a crash needs to give the terminal back. A signal handler can reach nothing but a global.
static struct {
	struct termios modes;
	char text[256];
	struct sigaction earlier[NSIG];
} rescue;

static void give_terminal_back(void)
{
	if (!*rescue.text)
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
	file_write_all(STDOUT_FILENO, rescue.text, strlen(rescue.text));
}

static void rescue_terminal(int number)
{
	give_terminal_back();
	sigaction(number, &rescue.earlier[number], NULL);
	raise(number);
}

static void arm_rescue(void)
{
	snprintf(rescue.text, sizeof rescue.text, "%s%s%s%s", exit_attribute_mode ?: "",
		 keypad_local ?: "", cursor_normal ?: "", exit_ca_mode ?: "");
	at_quick_exit(give_terminal_back);
	for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
		sigaction(crash_signals[i], &(struct sigaction){ .sa_handler = rescue_terminal },
			  NULL);
}

// Keys come from the terminal even where the recording comes through standard input.
static int open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				      open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

bool screen_is_possible(void)
{
	if (!isatty(STDOUT_FILENO))
		return false;
	SCOPED(fd_release) int keyboard = open_keyboard();
	int problem;
	if (keyboard < 0 || setupterm(NULL, STDOUT_FILENO, &problem) != OK)
		return false;
	bool can_draw = cursor_address != NULL;
	del_curterm(cur_term);
	return can_draw;
}

// Signals that are blocked already have another reader, and those that are ignored stay so.
static int take_signals(const struct screen *screen, const int *numbers, size_t count)
{
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < count; i++)
		if (!sigismember(&screen->earlier_mask, numbers[i]) &&
		    rescue.earlier[numbers[i]].sa_handler != SIG_IGN)
			sigaddset(&set, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void restore_actions(const int *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sigaction(numbers[i], &rescue.earlier[numbers[i]], NULL);
}

static void start_curses(void)
{
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	pen_prepare(colour_wanted(COLOUR_AUTO, STDOUT_FILENO));
}

// Ctrl-S would look like a hang. The modes that curses gives back were saved before this.
static void ignore_flow_control(void)
{
	struct termios modes;
	if (tcgetattr(STDOUT_FILENO, &modes) != 0)
		return;
	modes.c_iflag &= ~(tcflag_t)IXON;
	tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
	def_prog_mode();
}

struct error *screen_create(int end_fd, struct screen **out)
{
	SCOPED(screen_release) struct screen *screen = NEW(struct screen);
	screen->end_fd = end_fd;
	pthread_sigmask(SIG_BLOCK, NULL, &screen->earlier_mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &rescue.earlier[number]);
	screen->ending_fd = take_signals(screen, ending_signals, ARRAY_SIZE(ending_signals));
	screen->steering_fd = take_signals(screen, steering_signals, ARRAY_SIZE(steering_signals));
	int keyboard = open_keyboard();
	screen->keyboard = keyboard < 0 ? NULL : fdopen(keyboard, "r");
	if (!screen->keyboard || screen->ending_fd < 0 || screen->steering_fd < 0 ||
	    tcgetattr(STDOUT_FILENO, &rescue.modes) != 0)
		return error_hint(error_create(errno, "cannot take over the terminal"),
				  "use --stdio");
	setlocale(LC_CTYPE, "");
	screen->curses = newterm(NULL, stdout, screen->keyboard);
	if (!screen->curses)
		return error_hint(error_create(0, "this kind of terminal is not known"),
				  "set TERM, or use --stdio");
	// curses has just put in handlers of its own.
	restore_actions(ending_signals, ARRAY_SIZE(ending_signals));
	restore_actions((const int[]){ SIGTSTP }, 1);
	start_curses();
	ignore_flow_control();
	arm_rescue();
	*out = TAKE(screen);
	return NULL;
}

void screen_destroy(struct screen *screen)
{
	if (!screen)
		return;
	if (screen->curses) {
		if (!isendwin())
			endwin();
		delscreen(screen->curses);
		*rescue.text = '\0';
		restore_actions(crash_signals, ARRAY_SIZE(crash_signals));
		restore_actions(steering_signals, ARRAY_SIZE(steering_signals));
	}
	stdio_release(&screen->keyboard);
	fd_release(&screen->steering_fd);
	fd_release(&screen->ending_fd);
	pthread_sigmask(SIG_SETMASK, &screen->earlier_mask, NULL);
	free(screen);
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

void screen_clear(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}

static void suspend(void)
{
	sigset_t stop;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	endwin();
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

static void steer(const struct screen *screen)
{
	struct signalfd_siginfo caught;
	while (read(screen->steering_fd, &caught, sizeof caught) == sizeof caught)
		if (caught.ssi_signo == SIGTSTP)
			suspend();
}

// After a stop, a shell has had the terminal, and it may have any size and modes.
static void take_terminal_back(void)
{
	struct winsize size;
	reset_prog_mode();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static int translate(int key)
{
	static const struct {
		int from, to;
	} keys[] = {
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },
		{ '\r', PRESS_ENTER },
		{ '\n', PRESS_ENTER },
		{ ESCAPE, PRESS_ESCAPE },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },
		{ DELETE, PRESS_BACKSPACE },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_F(1), PRESS_F1 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].from == key)
			return keys[i].to;
	if (key == CONTROL_L)
		take_terminal_back();
	return key > 0 && key <= UINT8_MAX && key != CONTROL_L ? key : PRESS_NOTHING;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

// A job that is continued in the background must leave the terminal alone, and yet be able to end.
// Returns false if it is to. No signal need tell it that it is in the foreground again.
static bool await_foreground(const struct screen *screen)
{
	struct pollfd ends[] = { { screen->ending_fd, POLLIN }, { screen->end_fd, POLLIN } };
	while (is_in_background())
		if (poll(ends, ARRAY_SIZE(ends), BACKGROUND_CHECK_MS) > 0)
			return false;
	take_terminal_back();
	return true;
}

int screen_read_key(struct screen *screen, int wake_fd)
{
	enum { KEYBOARD, STEERING, ENDING, END, WAKE };
	struct pollfd watched[] = {
		[KEYBOARD] = { fileno(screen->keyboard), POLLIN },
		[STEERING] = { screen->steering_fd, POLLIN },
		[ENDING] = { screen->ending_fd, POLLIN },
		[END] = { screen->end_fd, POLLIN },
		[WAKE] = { wake_fd, POLLIN },
	};
	while (!screen->quitting) {
		int key = getch();
		if (key != ERR)
			return translate(key);
		poll(watched, ARRAY_SIZE(watched), -1);
		screen->quitting = watched[ENDING].revents || watched[END].revents ||
				   watched[KEYBOARD].revents & ~POLLIN;
		if (watched[STEERING].revents && !screen->quitting) {
			steer(screen);
			screen->quitting = !await_foreground(screen);
		}
		if (!screen->quitting && (watched[STEERING].revents || watched[WAKE].revents))
			return PRESS_NOTHING;
	}
	return PRESS_QUIT;
}
