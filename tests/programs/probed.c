// Something of each kind that a probe can be put on. Usage: probed [CALLS]
#include <stdio.h>
#include <stdlib.h>

// What <sys/sdt.h> would emit for the marker shop:sale, with a semaphore and two arguments.
unsigned short sale_semaphore __attribute__((section(".probes")));
#define SALE(count, price)                                             \
	__asm__ volatile("990: nop\n"                                  \
			 ".pushsection .note.stapsdt,\"\",\"note\"\n"  \
			 ".balign 4\n"                                 \
			 ".4byte 992f-991f, 994f-993f, 3\n"            \
			 "991: .asciz \"stapsdt\"\n"                   \
			 "992: .balign 4\n"                            \
			 "993: .8byte 990b, 0, sale_semaphore\n"       \
			 ".asciz \"shop\", \"sale\", \"-4@%0 8@%1\"\n" \
			 "994: .balign 4\n"                            \
			 ".popsection" ::"r"(count),                   \
			 "r"(price))

struct item {
	int id;
	unsigned flags : 3, kind : 5;
	const char *name;
	long prices[4];
	struct item *next;
};

volatile long till;
long opening_hour = 9;

static inline __attribute__((always_inline)) void ring_up(long amount)
{
	till += amount;
}

__attribute__((noinline, noipa)) long sell(struct item *item, int count)
{
	long price = item->prices[1] * count;
	ring_up(price);
	if (sale_semaphore)
		SALE(count, price);
	return price;
}

__attribute__((noinline, noipa)) void refund(long amount)
{
	ring_up(-amount);
}

__attribute__((noinline, noipa, optimize("O0"))) int count_change(int paid, int due)
{
	int change = paid - due;
	till -= change; // the marked line
	return change;
}

int main(int argc, char **argv)
{
	struct item bag = { .id = 8, .name = "bag" };
	struct item tea = { 7, 5, 17, "tea", { 1, 20, 3, 4 }, &bag };
	for (long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1; calls > 0; calls--) {
		refund(sell(&tea, 3));
		count_change(100, 60);
	}
	return 0;
}
