#include "capture/signals.h"

#include <errno.h>
#include <sys/signalfd.h>

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *signals_init(struct signals *signals)
{
	static const int numbers[] = {
		SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ
	};
	sigset_t caught;
	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&caught, numbers[i]);
	if (!is_ignored(SIGHUP))
		sigaddset(&caught, SIGHUP);
	signals->fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals->fd < 0)
		return error_create(errno, "cannot catch signals");
	pthread_sigmask(SIG_BLOCK, &caught, &signals->earlier_mask);
	signals->active = true;
	return NULL;
}

void signals_deinit(struct signals *signals)
{
	if (!signals->active)
		return;
	// One that is still pending would take its default action on being unblocked.
	for (struct caught_signal pending; signals_next(signals, &pending);)
		continue;
	close(signals->fd);
	pthread_sigmask(SIG_SETMASK, &signals->earlier_mask, NULL);
	signals->active = false;
}

bool signals_next(struct signals *signals, struct caught_signal *out)
{
	struct signalfd_siginfo info;
	if (read(signals->fd, &info, sizeof info) != sizeof info)
		return false;
	*out = (struct caught_signal){ (int)info.ssi_signo, info.ssi_code == SI_KERNEL };
	return true;
}

void signals_take_default_action(int number)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}
