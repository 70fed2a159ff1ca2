#include "capture/target/moved_code.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "binary/search/process_files.h"
#include "binary/search/search_path.h"

// Huge pages come as anonymous memory, or as a deleted file of hugetlbfs.
static bool may_be_copy(const struct mapping_record *code, const struct mapping_record *neighbour)
{
	return code->prot & PROT_EXEC && neighbour->inode && neighbour->inode != code->inode &&
	       (text_equal(code->path, "//anon") || text_ends_with(code->path, " (deleted)"));
}

static struct elf_file *open_mapped_file(const struct mapping_record *mapping)
{
	SCOPED(fd_release) int root = process_open_root(mapping->pid);
	SCOPED(fd_release) int fd = root < 0 ? -1 : open_if_regular(root, mapping->path);
	struct elf_file *file = NULL;
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 &&
	    (uint32_t)status.st_ino == (uint32_t)mapping->inode)
		error_destroy(elf_file_create(fd, mapping->path, false, &file));
	return file;
}

static bool maps_offset(const GElf_Phdr *segment, uint64_t file_offset)
{
	uint64_t lead = segment->p_offset % (uint64_t)sysconf(_SC_PAGESIZE);
	return segment->p_type == PT_LOAD &&
	       file_offset - (segment->p_offset - lead) < lead + segment->p_filesz;
}

void moved_code_restore(struct mapping_record *code, const struct mapping_record *neighbour)
{
	if (!may_be_copy(code, neighbour))
		return;
	SCOPED(elf_file_release) struct elf_file *file = open_mapped_file(neighbour);
	for (size_t i = 0; file && i < file->segments.count; i++) {
		// The neighbour is what is left of the same segment, or else the one next to it.
		size_t side = neighbour->start < code->start ? i - 1 : i + 1;
		size_t j = neighbour->prot & PROT_EXEC ? i : side;
		const GElf_Phdr *text = &file->segments.items[i];
		if (!(text->p_flags & PF_X) || j >= file->segments.count)
			continue;
		const GElf_Phdr *other = &file->segments.items[j];
		uint64_t elf_vaddr = other->p_vaddr + (neighbour->file_offset - other->p_offset) +
				     (code->start - neighbour->start);
		uint64_t file_offset = text->p_offset + (elf_vaddr - text->p_vaddr);
		if (!maps_offset(other, neighbour->file_offset) || !maps_offset(text, file_offset))
			continue;
		struct mapping_record restored = *neighbour;
		restored.start = code->start;
		restored.size = code->size;
		restored.prot = code->prot;
		restored.file_offset = file_offset;
		*code = restored;
		return;
	}
}
