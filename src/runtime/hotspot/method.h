// A Java method's name, source file and lines, from the VM's Method and ConstMethod.
#pragma once

#include "runtime/hotspot/vm.h"

struct java_method {
	uint32_t function; // In the recording.
	uint64_t bytecode, bytecode_size; // Where that lies in the VM; a native method has none.
	struct cursor line_table; // Compressed; empty if the class was compiled without.
	uint64_t identity; // A hash of its address and names.
	uint64_t epoch; // In which it was last found to be there.
};

// NULL unless a Method lies at the address. Classes are unloaded and their memory is used again, so
// a cached method is checked once in each epoch.
const struct java_method *java_method_at(struct vm *vm, uint64_t address);
// The line of a bytecode index; 0 if it is not known.
uint32_t java_method_line(const struct vm *vm, const struct java_method *method, int64_t bci);
