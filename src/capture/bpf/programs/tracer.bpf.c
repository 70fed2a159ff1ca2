// All the BPF programs, as one object. The loader leaves out those that a recording does not need.
#include "heap.h"
#include "lifecycle.h"
#include "samples.h"
#include "waits.h"

// The kernel lends its tracing helpers only to programs whose licence agrees with the GPL.
char licence_name[] SEC("license") = "Dual MIT/GPL";

// Asking the kernel is quicker than reading /proc/kallsyms, and works where that hides addresses.
SEC("syscall")
int name_kernel_code(struct name_request *request)
{
	static const char format[] = "%ps";
	char name[sizeof request->name] = "";
	__u64 address = request->address;
	bpf_snprintf(name, sizeof name, format, &address, sizeof address);
	__builtin_memcpy(request->name, name, sizeof name);
	return 0;
}
