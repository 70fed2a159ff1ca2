// Spends CPU time where a profiler is apt to miss it: elusive kernel|user|daemon|family.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static __attribute__((noinline)) void compute(double seconds)
{
	for (double end_s = cpu_s() + seconds; cpu_s() < end_s;)
		for (volatile int i = 0; i < 1000000; i++)
			continue;
}

static void read_random(double seconds)
{
	static char bytes[1 << 20];
	int fd = open("/dev/urandom", O_RDONLY);
	while (cpu_s() < seconds && read(fd, bytes, sizeof bytes) > 0)
		continue;
}

// A grandchild prints its pid, and then works until it is ended. The others only wait.
static void raise_family(void)
{
	for (int generation = 0; generation < 2; generation++)
		if (fork())
			pause();
	printf("%d\n", getpid());
	fflush(stdout);
	compute(60);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "user";
	if (strcmp(mode, "kernel") == 0) {
		read_random(0.3);
	} else if (strcmp(mode, "family") == 0) {
		raise_family();
	} else if (strcmp(mode, "daemon") != 0) {
		compute(0.2);
	} else if (!fork()) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		pause();
	}
	printf("truth cpu_s %f\n", cpu_s());
	return 0;
}
