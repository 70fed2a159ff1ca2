// Where to look for the files of binaries, and how to read them.
#pragma once

#include <stdbool.h>

// Strings may be NULL, and must outlive the set.
struct binary_settings {
	const char *symfs, *kallsyms, *vmlinux;
	const char *guest_kallsyms, *guest_modules, *guest_vmlinux, *guest_mount;
	bool force; // Read perf maps whoever owns them.
	bool no_demangle;
	bool with_variables; // binary_libdw is to know where variables lie.
	// The processes are running: open each file at once through its process's root, so that it
	// can be read after it is deleted or rebuilt, and follow JIT maps as they grow.
	bool live;
};
