// The inside of a binary, and what differs between its kinds. A new kind is one `struct binary_ops`
// and a row in binary.c's table.
#pragma once

#include "binary/binary_files.h"
#include "binary/symbol_log.h"

typedef VECTOR(struct binary *) binary_vector;

// All but `files` belongs to the pipeline's thread.
struct binary {
	const struct binary_ops *ops;
	void *state; // The kind's own.
	uint32_t id;
	struct binary_desc desc;
	char *name;
	struct binary *kernel; // A module's or a BPF program's, or NULL.
	struct binary_files files;
	struct symbol_log recorded, invented;
	bool has_variables;
	struct symbol_table variables; // By ELF address.
	struct id_map shown_names; // By the address of the mangled one.
	struct id_map places; // By twice the offset, plus one if they have lines.
	struct arena arena;

	size_t holders;
	binary_vector *unheld; // The set's list, which it joins when it has no holder.
	bool is_listed;
};

// These stand behind the functions of binary.h with the same names. Only `find_symbol` is required.
struct binary_ops {
	void (*init)(struct binary *binary); // May set `name`, which is otherwise the path's end.
	void (*deinit)(struct binary *binary);
	void (*close)(struct binary *binary); // Lets go of all that belongs to a process.
	void (*add_recorded)(struct binary *binary, const struct symbol *symbol, uint64_t time_ns);
	struct build_id (*find_build_id)(struct binary *binary);
	const struct symbol *(*find_symbol)(struct binary *binary, uint64_t offset);
	// Fills at most MAX_INLINE_DEPTH places. Functions may be mangled.
	size_t (*find_places)(struct binary *binary, uint64_t offset, bool with_lines,
			      struct source_place *out);
	uint64_t (*elf_vaddr)(struct binary *binary, uint64_t offset);
	uint64_t (*offset_at)(struct binary *binary, uint64_t offset, uint64_t time_ns);
	struct error *(*read_code)(struct binary *binary, uint64_t offset, size_t size,
				   struct buffer *out);
};

extern const struct binary_ops elf_binary_ops, kernel_binary_ops, module_binary_ops,
	ksymbol_binary_ops, jit_binary_ops, language_binary_ops;

// For the set.
struct binary *binary_create(struct search_path *search, const struct binary_desc *desc,
			     uint32_t id, binary_vector *unheld);
void binary_destroy(struct binary *binary);
void binary_add_recorded(struct binary *binary, const struct recorded_symbol *entry);
