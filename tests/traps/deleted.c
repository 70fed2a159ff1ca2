/* The program deletes itself, and its copy in a memfd never had a name.
 * expect: main > on_disk
 * expect: main > in_memory */
#include "trap.h"
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

HOT(on_disk)
HOT(in_memory)

int main(int argc, char **argv)
{
	if (argc > 1) {
		in_memory();
		return usleep(300000);
	}
	int copy = memfd_create("copy", 0);

	sendfile(copy, open(argv[0], O_RDONLY), NULL, INT_MAX);
	unlink(argv[0]);
	on_disk();
	usleep(300000);
	return fexecve(copy, (char *[]){ argv[0], "again", NULL }, environ);
}
