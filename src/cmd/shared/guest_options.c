#include "cmd/shared/guest_options.h"

#define GUEST(field) offsetof(struct guest_args, field)

const struct option_spec guest_symbol_options[] = {
	{ 0, "guestkallsyms", ARG_PATH, GUEST(kallsyms), "A copy of the guest's /proc/kallsyms" },
	{ 0, "guestmodules", ARG_PATH, GUEST(modules), "A copy of the guest's /proc/modules" },
	{ 0, "guestvmlinux", ARG_PATH, GUEST(vmlinux), "The guest's kernel image" },
	{ 0, "guestmount", ARG_PATH, GUEST(mount),
	  "A folder with each guest's root under the pid of its virtual machine", "DIR" },
	{ 0 },
};

void guest_name_files(const struct guest_args *guest, struct binary_settings *binaries)
{
	binaries->guest_kallsyms = guest->kallsyms;
	binaries->guest_modules = guest->modules;
	binaries->guest_vmlinux = guest->vmlinux;
	binaries->guest_mount = guest->mount;
}
