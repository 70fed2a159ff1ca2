// Where a kernel's names and code come from, other than its vmlinux.
#pragma once

#include "binary/kernel/kallsyms.h"
#include "binary/search/search_path.h"

// The build id of the kernel that is running, or of a module in it ("[ext4]"). Size 0 if unknown.
struct build_id kernel_running_build_id(const char *module);
// Whether /proc/kallsyms serves: the recorded build is running, though perhaps in another boot.
bool kernel_has_own_kallsyms(const struct search_path *search, const struct binary_desc *desc);
// Whether the user has named a list of symbols for this kernel.
bool kernel_has_given_kallsyms(const struct search_path *search, const struct binary_desc *desc);
// Reads the list that fits the recording. If none does, `out` stays empty, and the error says why.
struct error *kernel_load_kallsyms(struct search_path *search, const struct binary_desc *desc,
				   struct kallsyms *out);
// The text of that list, which has more than functions.
struct error *kernel_read_kallsyms(struct search_path *search, const struct binary_desc *desc,
				   struct buffer *text);
// Appends code from the memory of the running kernel.
struct error *kernel_read_memory(uint64_t address, size_t size, struct buffer *out);
