/* odd_code: x86-64 code that trips disassemblers. In tricky(), a table lies between instructions
 * and begins like a long one, and after the loop come instructions newer than capstone, which never
 * run. */
#include "workload.h"

void tricky(long rounds);
__asm__(".text\n.type tricky, @function\ntricky:\n.cfi_startproc\n"
	"endbr64\n"
	"jmp 1f\n"
	".byte 0x48, 0xb8, 0x01\n"
	"1: imul %rax, %rax\n"
	"dec %rdi\n"
	"jnz 1b\n"
	"ret\n"
	".byte 0xc4, 0xe2, 0x7b, 0x4b, 0x04, 0x08\n" /* tileloadd */
	"kmovd %k0, %eax\n"
	"ud2\n"
	".cfi_endproc\n.size tricky, . - tricky\n");

FRAME static void caller(void)
{
	spin(30000000);
	tricky(50000000);
	usleep(1);
	NO_TAIL_CALL();
}

int main(void)
{
	caller();
}
