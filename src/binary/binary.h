// Anything that holds code: an ELF file, the kernel, a module, a process's generated code.
//
// A place in a binary is an "offset". In an ELF file and the vdso that is the file offset, so that
// one binary serves every process that maps it and a mapping alone gives it, with or without the
// file. In all other kinds it is the run-time address, which binary_offset_at may replace.
//
// Everything is loaded when first needed. binary_unwind_table may be called from any thread, at any
// time; all else belongs to one thread. Names live as long as the binary, files and tables as long
// as it has a holder.
#pragma once

#include "binary/binary_desc.h"
#include "binary/symbol.h"
#include "unwind/unwind.h"

struct binary;
struct elf_file;

// A mapping holds its binary. See binary_set_close_unheld for what becomes of one without a holder.
struct binary *binary_hold(struct binary *binary);
void binary_drop(struct binary *binary);

const struct binary_desc *binary_desc(const struct binary *binary); // With the build id, if known.
uint32_t binary_id(const struct binary *binary); // From 0 in its set; never given twice.
const char *binary_name(const struct binary *binary); // perf's short name: "libc.so.6", "[ext4]".

const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset); // Or NULL.
// The writable variable that lies `distance` bytes above the start of a mapping of the binary's
// code from `code_offset`, or NULL. Sets *within to how far into the variable that is.
const struct symbol *binary_find_variable(struct binary *binary, uint64_t code_offset,
					  uint64_t distance, uint64_t *within);
// The name to show: demangled, as perf would, unless the set was told not to.
const char *binary_symbol_name(struct binary *binary, const struct symbol *symbol);
// The address that objdump would show for an offset; the offset itself if the file is missing.
uint64_t binary_elf_vaddr(struct binary *binary, uint64_t offset);
// The places at an offset, innermost first; the last is the function that was not inlined. Returns
// how many. Without `with_lines` files and lines may be left out, which is faster.
size_t binary_find_places(struct binary *binary, uint64_t offset, bool with_lines,
			  const struct source_place **places);
// NULL if the file is missing or is another build.
const struct unwind_table *binary_unwind_table(struct binary *binary);
// Finds the build id, from the file if the recording did not give it. Its size is 0 without one.
const struct build_id *binary_load_build_id(struct binary *binary);
enum arch binary_arch(struct binary *binary); // The file's, or else the recording's.

// Generated code may be replaced by other code at the same address. This gives an offset that
// stands for what was there at a time, and the starts of symbols are of that kind; binary_elf_vaddr
// turns it back. An offset in any other binary comes back as it is.
uint64_t binary_offset_at(struct binary *binary, uint64_t offset, uint64_t time_ns);

enum { MAX_CODE_READ = 64 << 20 };
// Appends up to `size` bytes of code: from the file, a vmlinux, /proc/kcore or a jitdump.
struct error *binary_read_code(struct binary *binary, uint64_t offset, size_t size,
			       struct buffer *out);
// What the GOT slot at an ELF address points at, as a name to show; or NULL.
const char *binary_slot_name(struct binary *binary, uint64_t elf_vaddr);

// The file with the code, the separate one with what was stripped from that, and the debug
// information wherever it was found. Each is NULL if missing.
const struct elf_file *binary_image(struct binary *binary);
const struct elf_file *binary_debug_file(struct binary *binary);
struct Dwarf *binary_libdw(struct binary *binary);
