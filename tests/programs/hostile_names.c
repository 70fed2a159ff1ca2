// Spins under a thread name that is markup. A test patches worse bytes than a compiler accepts into
// the placeholders: the name of the function, and that of its source file.
#include <sys/prctl.h>

#include "workload.h"

#line 1 "/PLACEHOLDER_FILE_________________________________________________________.c"
FRAME static void PLACEHOLDER_FUNCTION_____________________________________________________(void)
{
	for (volatile long i = 0; i < 30000000; i++)
		continue;
}

int main(void)
{
	prctl(PR_SET_NAME, "</script>;\n\033\"\xff");
	PLACEHOLDER_FUNCTION_____________________________________________________();
	return 0;
}
