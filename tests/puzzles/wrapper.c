/* The program is started by a script of the same name, through env.
 * build: mkdir bin && $CC -o bin/report $SOURCE
 * build: printf '#!/bin/sh\nexec env LANG=C bin/report\n' >report && chmod +x report
 * run: -- ./report
 * first: \breport\b.*add_up
 * forbid: \benv\b */
#include "puzzle.h"

NOINLINE static void add_up(void) { burn(200000); }

int main(void)
{
	add_up();
}
