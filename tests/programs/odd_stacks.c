// odd_stacks: burns CPU on stacks whose extent is hard to tell, one after another.
//
//   main > interrupted > handler > on_alternate     an alternate signal stack
//   coroutine > descend x 100 > on_own_mapping      100 KB of a mapping of its own
//   coroutine > descend x 100 > in_large_mapping    the same, somewhere in 64 MB
//   given_stack > descend x 100 > on_given_stack    a thread's stack, somewhere in 64 MB
#include "workload.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK = 256 << 10, LARGE = 64 << 20, DEPTH = 100 };
static void (*leaf)(void);

#define BURNER(name)                 \
	FRAME static void name(void) \
	{                            \
		spin(100000000);     \
	}
BURNER(on_alternate)
BURNER(on_own_mapping)
BURNER(in_large_mapping)
BURNER(on_given_stack)

// With a gap on each side, so that it merges with no other.
static char *map_alone(size_t size)
{
	size_t gap = 64 << 10;
	char *all = mmap(NULL, size + 2 * gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (all == MAP_FAILED || mprotect(all + gap, size, PROT_READ | PROT_WRITE) != 0)
		abort();
	return all + gap;
}

FRAME static void descend(int depth)
{
	volatile char frame[1024];
	frame[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	(void)frame[0];
}

FRAME static void handler(int number)
{
	on_alternate();
	NO_TAIL_CALL();
}

FRAME static void interrupted(void)
{
	sigaltstack(&(stack_t){ .ss_sp = map_alone(STACK), .ss_size = STACK }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

FRAME static void coroutine(void)
{
	descend(DEPTH);
	NO_TAIL_CALL();
}

static void run_coroutine(char *stack, void (*burner)(void))
{
	ucontext_t home, away;
	leaf = burner;
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK };
	away.uc_link = &home;
	makecontext(&away, coroutine, 0);
	swapcontext(&home, &away);
}

FRAME static void *given_stack(void *unused)
{
	leaf = on_given_stack;
	descend(DEPTH);
	return unused;
}

int main(void)
{
	interrupted();
	run_coroutine(map_alone(STACK), on_own_mapping);
	run_coroutine(map_alone(LARGE), in_large_mapping);

	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, map_alone(LARGE), STACK);
	return pthread_create(&thread, &attributes, given_stack, NULL) ||
	       pthread_join(thread, NULL);
}
