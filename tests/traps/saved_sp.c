/* Hand-written x86-64 code without rules aligns its stack, and keeps the old stack pointer in its
 * frame. The frame pointer is its caller's, so a step by that would leave the caller out.
 * build: $CC -fno-omit-frame-pointer -o trap $SOURCE
 * expect: main > outer > realigned */
#include "trap.h"

__asm__(".text\n"
	".type realigned, @function\n"
	"realigned: push %rbx; mov %rsp, %r11; and $-32, %rsp; sub $256, %rsp\n"
	"mov %r11, 128(%rsp)\n"
	"1: imul %r11, %r11; dec %rdi; jnz 1b\n"
	"mov 128(%rsp), %rsp; pop %rbx; ret\n"
	".size realigned, . - realigned");
void realigned(long rounds);

FRAME static void outer(void) { realigned(150000000); NO_TAIL_CALL(); }

int main(void) { outer(); }
