#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

// pthread_create gives EAGAIN for a lack of memory too.
static bool stack_fits(void)
{
	pthread_attr_t defaults;
	if (pthread_getattr_default_np(&defaults) != 0)
		return false;
	size_t size = 0;
	pthread_attr_getstacksize(&defaults, &size);
	pthread_attr_destroy(&defaults);
	size *= 2; // Its guard and bookkeeping come on top.
	void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return stack != MAP_FAILED && munmap(stack, size) == 0;
}

struct error *thread_start(const char *name, void *(*body)(void *), void *context, pthread_t *out)
{
	sigset_t blocked, earlier;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	int failure = pthread_create(out, NULL, body, context);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	if (failure && !stack_fits())
		return error_create(ENOMEM, "cannot start a thread");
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
