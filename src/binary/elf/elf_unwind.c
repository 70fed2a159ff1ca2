#include "binary/elf/elf_unwind.h"

// Section headers may have been stripped; the loader's own way to the rules cannot be.
static void find_eh_frame(const struct elf_file *file, struct unwind_image *out)
{
	const GElf_Phdr *header = elf_file_segment_of_type(file, PT_GNU_EH_FRAME);
	if (header)
		out->eh_frame_hdr = elf_file_loaded_bytes(file, header->p_vaddr);
	out->eh_frame = elf_file_contents(file, elf_file_section(file, ".eh_frame"));
	if (out->eh_frame.size || !out->eh_frame_hdr.size)
		return;
	struct cursor c = cursor_make(out->eh_frame_hdr.bytes, out->eh_frame_hdr.size, TARGET_SWAP);
	const uint8_t *fields = cursor_take(&c, 4, 1);
	if (fields)
		out->eh_frame = elf_file_loaded_bytes(
			file, cfi_read_address(&c, fields[1], &out->eh_frame_hdr));
}

// A library's entry address means nothing. The loader is one too, but needs no other.
static bool is_started_by_kernel(const struct elf_file *file)
{
	if (elf_file_segment_of_type(file, PT_INTERP))
		return true;
	Elf_Data *data = elf_file_data(file, elf_file_section_of_type(file, SHT_DYNAMIC));
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			return false;
	return true;
}

static bool is_cpython(const struct elf_file *file)
{
	static const char interpreter[] = "_PyEval_EvalFrameDefault";
	struct cursor names = elf_file_cursor(file, elf_file_section(file, ".dynstr"));
	return names.left && memmem(names.next, names.left, interpreter, sizeof interpreter);
}

bool elf_describe_unwinding(const struct elf_file *file, struct unwind_image *out)
{
	*out = (struct unwind_image){ .arch = file->arch };
	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		struct unwind_bytes code = elf_file_loaded_bytes(file, segment->p_vaddr);
		if (code.size)
			vector_push(&out->segments,
				    (struct code_segment){ code, segment->p_offset });
	}
	if (!out->segments.count)
		return false;
	find_eh_frame(file, out);
	out->entry = is_started_by_kernel(file) ? file->header.e_entry : 0;
	out->is_cpython = is_cpython(file);
	return true;
}
