// Finds in an ELF file all that an unwind table is made of.
#pragma once

#include "binary/elf/elf_file.h"
#include "unwind/table.h"

// Fills all but the way to .debug_frame. False if the file has no code, as a debug file has none.
bool elf_describe_unwinding(const struct elf_file *file, struct unwind_image *out);
