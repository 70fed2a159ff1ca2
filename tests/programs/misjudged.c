// Uses CPU time in ways that a profiler can miss or misjudge. The argument names one.
#include "workload.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// The work is done by threads that the kernel starts.
static void read_through_io_uring(void)
{
	enum { SIZE = 1 << 20 };
	struct io_uring_params params = { 0 };
	int ring = syscall(SYS_io_uring_setup, 1, &params), source = open("/dev/urandom", O_RDONLY);
	if (ring < 0)
		exit(77);
	char *queues =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *request =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	static char bytes[SIZE];
	for (unsigned done = 1; process_cpu() < 0.25; done++) {
		*request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
						  .flags = IOSQE_ASYNC,
						  .fd = source,
						  .addr = (unsigned long)bytes,
						  .len = SIZE };
		__atomic_store_n((unsigned *)(queues + params.sq_off.tail), done, __ATOMIC_RELEASE);
		syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
		__atomic_store_n((unsigned *)(queues + params.cq_off.head), done, __ATOMIC_RELEASE);
	}
}

FRAME static void leaf(void)
{
	spin(100000);
}

FRAME void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
	NO_TAIL_CALL();
}

// The CPU idles for most of the time, and its cycle counter stands still.
static void work_in_bursts(void)
{
	while (process_cpu() < 0.5) {
		spin(1000000);
		usleep(8000);
	}
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "io_uring") == 0)
		read_through_io_uring();
	if (strcmp(argv[1], "bursts") == 0)
		work_in_bursts();
	while (strcmp(argv[1], "steady") == 0 && process_cpu() < 0.2)
		leaf();
	for (int i = 0; strcmp(argv[1], "calls") == 0 && i < 1000; i++)
		descend(2);
	printf("truth cpu_s %f\n", process_cpu());
}
