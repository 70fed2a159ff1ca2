// Functions that begin and end in every way that --span must handle: timed MODE [CALLS].
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long sink;
static jmp_buf caller;

KEPT void brief(int id)
{
	sink += id;
}

KEPT void back_off(void)
{
	usleep(30000);
	sink++;
}

KEPT void handle_request(int id)
{
	if (id % 50 == 49)
		back_off();
	sink++;
}

KEPT void handle_nothing(int id)
{
	brief(id);
	sink++;
}

// It must save a register, and so begins with a push.
KEPT void handle_and_save(int id)
{
	brief(id);
	sink += id;
}

KEPT void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		back_off();
	sink++;
}

KEPT void jump_out(int id)
{
	if (id % 4 == 0)
		longjmp(caller, 1);
	sink++;
}

KEPT void tail_call(int id)
{
	back_off();
}

KEPT void tail_call_to_library(int id)
{
	usleep(30000);
}

static inline __attribute__((always_inline)) void melted(int id)
{
	sink += 3L * id;
}

KEPT void mould(int id)
{
	melted(id);
}

KEPT void call_each(void (*function)(int id), int calls)
{
	for (volatile int id = 0; id < calls; id++)
		if (!setjmp(caller))
			function(id);
}

static double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(void (*function)(int id), int calls)
{
	double start_ns = cpu_ns();
	for (int id = 0; id < calls; id++)
		function(id);
	printf("truth call_ns %f\n", (cpu_ns() - start_ns) / calls);
}

// Makes the calls once for each line of input.
static void serve(int calls)
{
	puts("ready");
	for (char line[8]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);)
		measure(handle_request, calls);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int calls = argc > 2 ? atoi(argv[2]) : 100;
	if (strcmp(mode, "recurse") == 0) {
		recurse(calls - 1);
	} else if (strcmp(mode, "jump") == 0) {
		call_each(jump_out, calls);
	} else if (strcmp(mode, "tail") == 0) {
		call_each(tail_call, 2);
		tail_call_to_library(0);
		call_each(tail_call_to_library, 1);
	} else if (strcmp(mode, "fork") == 0) {
		fork();
		call_each(brief, calls);
		usleep(1);
		wait(NULL);
	} else if (strcmp(mode, "serve") == 0) {
		serve(calls);
	} else if (strcmp(mode, "handle_nothing") == 0) {
		measure(handle_nothing, calls);
	} else if (strcmp(mode, "handle_and_save") == 0) {
		measure(handle_and_save, calls);
	} else {
		call_each(handle_request, calls);
		back_off();
	}
	return 0;
}
