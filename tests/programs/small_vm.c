// A virtual machine of known behaviour: small_vm ROUNDS SPINS.
//
// In each round its guest spins 3 x SPINS times at 0x1100 and SPINS times at 0x1200, writes to
// memory-mapped I/O at 0x9000, and reads from 0x9008. On x86 it also writes to port 0x10.
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { MEMORY_SIZE = 0x8000, MAIN = 0x1000, HOT = 0x1100, COLD = 0x1200 };

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define CONTROL(fd, request, argument) must(ioctl(fd, request, argument), #request)

#if defined(__x86_64__)

static void load_guest(int vm, int vcpu, uint8_t *memory, uint64_t spins)
{
	static const uint8_t main_loop[] = {
		0xe8, 0xfd, 0x00, // call HOT
		0xe8, 0xfa, 0x01, // call COLD
		0xe6, 0x10, // out 0x10, al
		0xa2, 0x00, 0x90, // mov [0x9000], al
		0xa0, 0x08, 0x90, // mov al, [0x9008]
		0xeb, 0xf0, // jmp MAIN
	};
	// mov ecx, esi or edi; 1: dec ecx; jnz 1b; ret
	static const uint8_t hot[] = { 0x66, 0x89, 0xf1, 0x66, 0x49, 0x75, 0xfc, 0xc3 };
	static const uint8_t cold[] = { 0x66, 0x89, 0xf9, 0x66, 0x49, 0x75, 0xfc, 0xc3 };
	memcpy(memory + MAIN, main_loop, sizeof main_loop);
	memcpy(memory + HOT, hot, sizeof hot);
	memcpy(memory + COLD, cold, sizeof cold);
	struct kvm_sregs segments;
	CONTROL(vcpu, KVM_GET_SREGS, &segments);
	segments.cs.base = segments.cs.selector = 0;
	CONTROL(vcpu, KVM_SET_SREGS, &segments);
	struct kvm_regs registers = {
		.rip = MAIN, .rsp = 0x7000, .rflags = 2, .rsi = 3 * spins, .rdi = spins
	};
	CONTROL(vcpu, KVM_SET_REGS, &registers);
}

#else

static void set_register(int vcpu, size_t offset, uint64_t value)
{
	struct kvm_one_reg reg = { KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | offset / 4,
				   (uintptr_t)&value };
	CONTROL(vcpu, KVM_SET_ONE_REG, &reg);
}

static void load_guest(int vm, int vcpu, uint8_t *memory, uint64_t spins)
{
	static const uint32_t main_loop[] = {
		0x94000040, // bl HOT
		0x9400007f, // bl COLD
		0x39000060, // strb w0, [x3]
		0x39402060, // ldrb w0, [x3, #8]
		0x17fffffc, // b MAIN
	};
	// mov x0, x1 or x2; 1: subs x0, x0, #1; b.ne 1b; ret
	static const uint32_t hot[] = { 0xaa0103e0, 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
	static const uint32_t cold[] = { 0xaa0203e0, 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
	memcpy(memory + MAIN, main_loop, sizeof main_loop);
	memcpy(memory + HOT, hot, sizeof hot);
	memcpy(memory + COLD, cold, sizeof cold);
	struct kvm_vcpu_init target;
	CONTROL(vm, KVM_ARM_PREFERRED_TARGET, &target);
	CONTROL(vcpu, KVM_ARM_VCPU_INIT, &target);
	set_register(vcpu, offsetof(struct kvm_regs, regs.pc), MAIN);
	set_register(vcpu, offsetof(struct kvm_regs, regs.regs[1]), 3 * spins);
	set_register(vcpu, offsetof(struct kvm_regs, regs.regs[2]), spins);
	set_register(vcpu, offsetof(struct kvm_regs, regs.regs[3]), 0x9000);
}

#endif

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: small_vm ROUNDS SPINS");
	int kvm = must(open("/dev/kvm", O_RDWR | O_CLOEXEC), "/dev/kvm");
	int vm = CONTROL(kvm, KVM_CREATE_VM, 0);
	uint8_t *memory = map(MEMORY_SIZE, MAP_ANONYMOUS, -1);
	struct kvm_userspace_memory_region region = { .memory_size = MEMORY_SIZE,
						      .userspace_addr = (uintptr_t)memory };
	CONTROL(vm, KVM_SET_USER_MEMORY_REGION, &region);
	int vcpu = CONTROL(vm, KVM_CREATE_VCPU, 0);
	struct kvm_run *run = map((size_t)CONTROL(kvm, KVM_GET_VCPU_MMAP_SIZE, 0), 0, vcpu);
	load_guest(vm, vcpu, memory, strtoull(argv[2], NULL, 10));
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0;) {
		CONTROL(vcpu, KVM_RUN, 0);
		if (run->exit_reason != KVM_EXIT_MMIO && run->exit_reason != KVM_EXIT_IO)
			errx(1, "unexpected exit %u", run->exit_reason);
		rounds -= run->exit_reason == KVM_EXIT_MMIO && !run->mmio.is_write;
	}
	// Completes the last read, without entering the guest again.
	run->immediate_exit = 1;
	ioctl(vcpu, KVM_RUN, 0);
	return 0;
}
