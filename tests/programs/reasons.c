// reasons [FILE]: each thread waits for one reason, in wait_NAME(), until the main thread comes to
// end_NAME(). With FILE, which must be on a disk, two more wait for that.
#include "workload.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { WAIT_US = 300000, FILE_SIZE = 1 << 20 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2], socket_ends[2];

static void check(long ok)
{
	if (!ok)
		abort();
}

static void call_me(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}

FRAME static void *wait_lock(void *unused)
{
	call_me("on-lock");
	check(pthread_mutex_lock(&lock) == 0);
	return unused;
}

FRAME static void *wait_sleep(void *unused)
{
	call_me("on-sleep");
	check(usleep(WAIT_US) == 0);
	return unused;
}

FRAME static void *wait_pipe(void *unused)
{
	char byte;
	call_me("on-pipe");
	check(read(pipe_ends[0], &byte, 1) == 1);
	return unused;
}

FRAME static void *wait_socket(void *unused)
{
	char byte;
	call_me("on-socket");
	check(read(socket_ends[0], &byte, 1) == 1);
	return unused;
}

FRAME static void *wait_child(void *unused)
{
	call_me("on-child");
	pid_t child = fork();
	if (child == 0) {
		call_me("child");
		_exit(usleep(WAIT_US));
	}
	check(waitpid(child, NULL, 0) == child);
	return unused;
}

FRAME static void *wait_cpu(void *one_cpu)
{
	call_me("on-cpu");
	check(sched_setaffinity(0, sizeof(cpu_set_t), one_cpu) == 0);
	while (thread_cpu() < 0.1)
		spin(100000);
	return NULL;
}

FRAME static void *wait_fault(void *file)
{
	int fd = *(int *)file;
	call_me("on-fault");
	for (int round = 0; round < 40; round++) {
		check(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
		volatile char *bytes = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
		check(bytes != MAP_FAILED && bytes[0] == 0 &&
		      munmap((void *)bytes, FILE_SIZE) == 0);
	}
	return NULL;
}

FRAME static void *wait_disk(void *file)
{
	static char zeroes[FILE_SIZE];
	int fd = *(int *)file;
	call_me("on-disk");
	for (int round = 0; round < 10; round++)
		check(pwrite(fd, zeroes, sizeof zeroes, 0) == sizeof zeroes && fsync(fd) == 0);
	return NULL;
}

FRAME static void end_lock(void)
{
	check(pthread_mutex_unlock(&lock) == 0);
}

FRAME static void end_pipe(void)
{
	check(write(pipe_ends[1], "x", 1) == 1);
}

FRAME static void end_socket(void)
{
	check(write(socket_ends[1], "x", 1) == 1);
}

static void connect_over_loopback(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socket_ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	check(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
	check(getsockname(listener, &address, &size) == 0);
	check(connect(socket_ends[1], &address, size) == 0);
	socket_ends[0] = accept(listener, NULL, NULL);
}

int main(int argc, char **argv)
{
	cpu_set_t one_cpu;
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	connect_over_loopback();
	check(pipe(pipe_ends) == 0 && pthread_mutex_lock(&lock) == 0);

	pthread_t threads[] = { start(wait_lock, NULL), start(wait_sleep, NULL),
				start(wait_pipe, NULL), start(wait_socket, NULL),
				start(wait_child, NULL) };
	usleep(WAIT_US);
	end_lock();
	end_pipe();
	end_socket();
	for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
		pthread_join(threads[i], NULL);

	pthread_t rival = start(wait_cpu, &one_cpu);
	pthread_join(start(wait_cpu, &one_cpu), NULL);
	pthread_join(rival, NULL);

	if (argc > 1) {
		int fd = open(argv[1], O_RDWR | O_CREAT, 0600);
		check(fd >= 0 && unlink(argv[1]) == 0);
		pthread_join(start(wait_disk, &fd), NULL);
		pthread_join(start(wait_fault, &fd), NULL);
	}
}
