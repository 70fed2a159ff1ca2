// The ./program of the manual's examples: the workload `split`, a fifth of a second long.
#include "workload.h"

FRAME static void light(void)
{
	spin(1000000);
}

FRAME static void heavy(void)
{
	spin(2000000);
}

int main(void)
{
	while (process_cpu() < 0.2) {
		light();
		heavy();
	}
	return 0;
}
