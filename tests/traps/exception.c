/* The time goes to the C++ runtime's own unwinder, below a part that was split off as cold.
 * build: $CC -x c++ -U_GNU_SOURCE -o trap $SOURCE -lstdc++
 * expect: main > catcher > thrower > __cxa_throw */
#include "trap.h"

FRAME static void thrower(int number) { if (number) throw number; }

FRAME static void catcher(void)
{
	for (double end = thread_cpu() + 0.2; thread_cpu() < end;)
		try { thrower(1); } catch (int) {}
}

int main(void) { catcher(); }
