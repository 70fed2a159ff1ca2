// Waits for one thing after another, each of which a recording should name. The argument chooses.
#include "workload.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { PAUSE_US = 60000 };

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, stripes[8];
static pthread_barrier_t started;

static void *hold(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_barrier_wait(&started);
	usleep(PAUSE_US);
	pthread_mutex_unlock(lock);
	return NULL;
}

static void contend(pthread_mutex_t *lock)
{
	pthread_t holder = start(hold, lock);
	pthread_barrier_wait(&started);
	pthread_mutex_lock(lock);
	pthread_join(holder, NULL);
}

static void wait_for_locks(void)
{
	pthread_mutex_t *on_heap = calloc(1, sizeof *on_heap);
	printf("heap %p\n", (void *)on_heap);
	printf("stripe stripes+%#zx\n", 2 * sizeof *stripes);
	contend(&ledger_lock);
	contend(&stripes[2]);
	contend(on_heap);
}

static void *hold_for_good(void *unused)
{
	pthread_mutex_lock(&ledger_lock);
	printf("%d\n", gettid());
	pthread_barrier_wait(&started);
	pause();
	return NULL;
}

static void get_stuck(void)
{
	start(hold_for_good, NULL);
	pthread_barrier_wait(&started);
	pthread_mutex_lock(&ledger_lock);
}

static void *write_late(void *fd)
{
	usleep(PAUSE_US);
	return (void *)write((int)(long)fd, &(unsigned long){ 1 }, 8);
}

static void answer_late(int fd)
{
	start(write_late, (void *)(long)fd);
}

static void take(int fd)
{
	if (read(fd, &(unsigned long){ 0 }, 8) != 8)
		exit(1);
}

// Sets ends[0] to the client's and ends[1] to the server's, and completes the address.
static void connect_to_self(void *address, socklen_t size, int ends[2])
{
	int family = ((struct sockaddr *)address)->sa_family;
	int listener = socket(family, SOCK_STREAM, 0);
	ends[0] = socket(family, SOCK_STREAM, 0);
	if (bind(listener, address, size) || listen(listener, 1) ||
	    getsockname(listener, address, &size) || connect(ends[0], address, size))
		exit(1);
	ends[1] = accept(listener, NULL, NULL);
}

static void wait_for_peers(void)
{
	int tcp[2], local[2], pipes[2], event = eventfd(0, 0), epoll = epoll_create(1);
	struct sockaddr_in inet = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct stat status;
	connect_to_self(&inet, sizeof inet, tcp);
	connect_to_self(&(struct sockaddr_un){ AF_UNIX, "prices.sock" }, sizeof(struct sockaddr_un),
			local);
	if (pipe(pipes) || fstat(pipes[0], &status))
		exit(1);
	printf("tcp 127.0.0.1:%d\npipe pipe:[%lu]\n", ntohs(inet.sin_port), status.st_ino);
	printf("unix prices.sock (objects, pid %d)\n", getpid());

	const int all[] = { local[0], tcp[0], pipes[0], event };
	struct pollfd watches[4];
	fd_set set;
	FD_ZERO(&set);
	for (int i = 0; i < 4; i++) {
		watches[i] = (struct pollfd){ all[i], POLLIN };
		FD_SET(all[i], &set);
		epoll_ctl(epoll, EPOLL_CTL_ADD, all[i], &(struct epoll_event){ EPOLLIN });
	}
	answer_late(local[1]);
	take(local[0]);
	answer_late(tcp[1]);
	take(tcp[0]);
	answer_late(tcp[1]);
	ppoll(watches, 4, NULL, NULL);
	take(tcp[0]);
	answer_late(pipes[1]);
	pselect(FD_SETSIZE, &set, NULL, NULL, NULL, NULL);
	take(pipes[0]);
	answer_late(event);
	epoll_pwait(epoll, &(struct epoll_event){ 0 }, 1, -1, NULL);
	take(event);
	ppoll(watches, 4, &(struct timespec){ 0, 1000 * PAUSE_US }, NULL);
}

FRAME static void await_server(const int ends[2])
{
	answer_late(ends[1]);
	if (read(ends[0], &(unsigned long){ 0 }, 8) != 8)
		exit(1);
}

FRAME static void await_client(const int ends[2])
{
	answer_late(ends[0]);
	if (read(ends[1], &(unsigned long){ 0 }, 8) != 8)
		exit(1);
}

static void wait_at_both_ends(void)
{
	int ends[2][2];
	connect_to_self(&(struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } },
			sizeof(struct sockaddr_in), ends[0]);
	connect_to_self(&(struct sockaddr_un){ AF_UNIX, "prices.sock" }, sizeof(struct sockaddr_un),
			ends[1]);
	for (int i = 0; i < 2; i++) {
		await_server(ends[i]);
		await_client(ends[i]);
	}
}

static void wait_for_child(void)
{
	pid_t child = fork();
	if (!child)
		execlp("sleep", "sleep", "0.06", NULL);
	printf("child sleep (pid %d)\n", child);
	wait(NULL);
}

static void read_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	for (double until = thread_cpu() + 0.1; thread_cpu() < until;)
		for (int i = 0; i < 1000; i++)
			if (pread(fd, &(char){ 0 }, 1, 0) < 0)
				exit(1);
}

static int reused[2];

static void *replace_descriptor(void *unused)
{
	usleep(PAUSE_US);
	close(reused[0]);
	if (open("innocent.dat", O_RDWR | O_CREAT, 0600) != reused[0])
		exit(1);
	return write_late((void *)(long)reused[1]);
}

static void lose_descriptor(void)
{
	if (pipe(reused))
		exit(1);
	start(replace_descriptor, NULL);
	take(reused[0]);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	pthread_barrier_init(&started, NULL, 2);
	if (strcmp(argv[1], "stuck") == 0)
		get_stuck();
	if (strcmp(argv[1], "reuse") == 0)
		lose_descriptor();
	if (strcmp(argv[1], "ends") == 0)
		wait_at_both_ends();
	if (strcmp(argv[1], "file") == 0)
		read_file(argv[2]);
	if (strcmp(argv[1], "waits") == 0) {
		wait_for_locks();
		wait_for_peers();
		wait_for_child();
	}
}
