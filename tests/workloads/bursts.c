/* bursts [SECONDS] [SLEEP_US]: works for some microseconds between brief sleeps, as a server
 * does. In a virtual machine, a clock's interrupts miss much of such work. */
#include "workload.h"

FRAME static void serve(void) { spin(10000); }

int main(int argc, char **argv)
{
	double began = wall();

	while (wall() - began < argument(argc, argv, 1, 1)) {
		serve();
		usleep(argument(argc, argv, 2, 20));
	}
	printf("truth wall_s %.4f\ntruth cpu_s %.4f\n", wall() - began, process_cpu());
}
