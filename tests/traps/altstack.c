/* The handler runs on an alternate stack, and its callers lie on the thread's own.
 * expect: main > interrupted > handler > hot */
#include "trap.h"
#include <signal.h>

HOT(hot)
FRAME static void handler(int number) { (void)number; hot(); NO_TAIL_CALL(); }
FRAME static void interrupted(void) { raise(SIGUSR1); NO_TAIL_CALL(); }

int main(void)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
	interrupted();
}
