// Makes system calls whose arguments and counts are known. The argument says which.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, NR_CACHESTAT = 451 };

static void check(long result)
{
	if (result < 0) {
		perror("caller");
		exit(1);
	}
}

__attribute__((noipa)) static void save(int fd, const char *text, size_t size)
{
	check(write(fd, text, size));
}

__attribute__((noipa)) static void nap(long ms)
{
	check(nanosleep(&(struct timespec){ 0, ms * 1000000 }, NULL));
}

static void use_files(void)
{
	int fd = open("notes.txt", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
	save(fd, "one\n\0\"two\"", 10);
	save(fd, "0123456789012345678901234567890123456789", 40);
	close(fd);
	char text[64];
	check(read(open("notes.txt", O_RDONLY), text, 3));
	check(rename("notes.txt", "\033[2Jname\n\xff"));
	for (int i = 0; i < 3; i++)
		(void)access("missing", R_OK);
	nap(1);
	nap(60);
}

// The path lies in a page that the program has mapped and never touched.
static void use_untouched_path(void)
{
	int fd = memfd_create("path", 0);
	save(fd, "untouched", 10);
	(void)access(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0), R_OK);
}

static void use_many_names(long count)
{
	char name[32];
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof name, "/dev/null/%ld", i);
		check(unlinkat(AT_FDCWD, name, 0) + 1);
	}
}

static void use_sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	check(bind(listener, (void *)&address, size));
	check(listen(listener, 1));
	check(getsockname(listener, (void *)&address, &size));
	check(connect(client, (void *)&address, size));
	check(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	for (int i = 0; i < 5; i++)
		save(client, "ping", 4);
	printf("truth port %d\n", ntohs(address.sin_port));
}

static void *ask_often(void *count)
{
	pthread_setname_np(pthread_self(), "asker");
	for (long i = 0; i < (long)count; i++)
		syscall(SYS_getppid);
	return NULL;
}

static void use_threads(long count)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, ask_often, (void *)count);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void get_denied(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }));
	check(chdir("/denied") + 1);
}

static void use_odd_numbers(void)
{
	syscall(NR_CACHESTAT, 99, 0, 0, 0);
	syscall(999, 7);
#ifdef __x86_64__
	long number = 20; // getpid, and writev in the 64-bit table.
	__asm__ volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
#endif
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	if (strcmp(what, "files") == 0)
		use_files();
	else if (strcmp(what, "untouched") == 0)
		use_untouched_path();
	else if (strcmp(what, "sockets") == 0)
		use_sockets();
	else if (strcmp(what, "threads") == 0 && argc > 2)
		use_threads(atol(argv[2]));
	else if (strcmp(what, "names") == 0 && argc > 2)
		use_many_names(atol(argv[2]));
	else if (strcmp(what, "denied") == 0)
		get_denied();
	else if (strcmp(what, "numbers") == 0)
		use_odd_numbers();
	else
		return 2;
	return 0;
}
