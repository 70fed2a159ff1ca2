/* Each frame gets fresh memory from the kernel, so the time goes to page faults.
 * first: decode_frame
 * first: page fault */
#include "puzzle.h"
#include <sys/mman.h>

enum { FRAME_BYTES = 1 << 20 };

NOINLINE static void decode_frame(char *pixels)
{
	for (int i = 0; i < FRAME_BYTES; i += 4096)
		pixels[i] = 1;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 2) {
		char *pixels = mmap(NULL, FRAME_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		decode_frame(pixels);
		munmap(pixels, FRAME_BYTES);
	}
}
