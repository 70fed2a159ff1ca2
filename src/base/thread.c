#include "base/thread.h"

#include <sched.h>
#include <signal.h>

struct error *thread_start(const char *name, void *(*body)(void *), void *context, pthread_t *out)
{
	sigset_t blocked, earlier;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	int failure = pthread_create(out, NULL, body, context);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	if (failure)
		return error_hint(error_create(failure, "cannot start a thread"),
				  "raise the limit on processes (ulimit -u)");
	pthread_setname_np(*out, name);
	return NULL;
}

unsigned thread_cpu_count(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
		return CPU_COUNT(&allowed);
	return MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}
