/* wide_names: spends its time under names that could wreck a terminal or the columns on it. */
#include "workload.h"

#define NAMED(function, name)                               \
	static void function(void) __asm__("\"" name "\""); \
	FRAME static void function(void)
#define TEN(text) text text text text text text text text text text

NAMED(escapes, "esc\033[2J\033]0;owned\007%s%n")
{
	spin(80000000);
}
NAMED(broken, "broken\xff\xc2\x9b\xe2\x80\xaeutf8")
{
	spin(40000001);
}
NAMED(wide, TEN(TEN("漢字")))
{
	spin(20000002);
}

int main(void)
{
	pthread_setname_np(pthread_self(), "漢\n\033[31m字");
	escapes();
	broken();
	wide();
}
