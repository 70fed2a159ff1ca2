/* One helper reads three files, and one of them a byte at a time.
 * first: slurp
 * answer: \bread\b.*orders\.dat|orders\.dat.*\bread\b
 * forbid: users\.dat|items\.dat */
#include "puzzle.h"

NOINLINE static void slurp(const char *path, size_t step)
{
	static char buffer[65536];
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	if (ftruncate(fd, 1000000))
		exit(1);
	while (read(fd, buffer, step) > 0)
		;
	close(fd);
}

int main(void)
{
	slurp("users.dat", 65536);
	slurp("orders.dat", 1);
	slurp("items.dat", 65536);
}
