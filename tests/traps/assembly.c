/* Hand-written x86-64 code without rules keeps a stale return address in its frame, and leaves the
 * frame pointer to a caller further up.
 * build: $CC -fno-omit-frame-pointer -o trap $SOURCE
 * expect: main > outer > by_hand > leaf_by_hand
 * forbid: stale */
#include "trap.h"

__asm__(".text\n"
	".type leaf_by_hand, @function\n"
	"leaf_by_hand: push %rsi\n"
	"1: imul %rax, %rax; dec %rdi; jnz 1b\n"
	"pop %rsi; ret\n"
	".size leaf_by_hand, . - leaf_by_hand\n"
	".type by_hand, @function\n"
	"by_hand: push %rsi; push %rsi; push %rsi\n"
	"call leaf_by_hand\n"
	"add $24, %rsp; ret\n"
	".size by_hand, . - by_hand");
void by_hand(long rounds, void *decoy);

FRAME static void *return_address(void) { return __builtin_return_address(0); }
FRAME static void *stale(void) { void *address = return_address(); NO_TAIL_CALL(); return address; }
FRAME static void outer(void) { by_hand(200000000, stale()); NO_TAIL_CALL(); }

int main(void) { outer(); }
