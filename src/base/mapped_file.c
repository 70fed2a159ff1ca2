#include "base/mapped_file.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

// The signal handler walks these without a lock, so they are reused but never freed.
struct mapped_range {
	_Atomic(char *) start; // NULL while the range is free.
	atomic_size_t size;
	atomic_bool shrank;
	struct mapped_range *next, *next_free;
};

static _Atomic(struct mapped_range *) all_ranges;
static struct mapped_range *free_ranges;
static pthread_mutex_t ranges_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static size_t page_size;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	char *address = info->si_addr;
	for (struct mapped_range *range = all_ranges; range; range = range->next) {
		char *start = range->start;
		if (!start || address < start || address >= start + range->size)
			continue;
		size_t kept = (size_t)(address - start) / page_size * page_size;
		range->shrank = true;
		if (mmap(start + kept, range->size - kept, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
			return;
	}
	sigaction(number, &earlier_action, NULL); // Not ours: it faults again, and is fatal.
}

static struct mapped_range *range_acquire(void)
{
	pthread_mutex_lock(&ranges_lock);
	if (!page_size) {
		page_size = (size_t)sysconf(_SC_PAGESIZE);
		struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
		sigaction(SIGBUS, &action, &earlier_action);
	}
	struct mapped_range *range = free_ranges;
	if (range) {
		free_ranges = range->next_free;
	} else {
		range = NEW(struct mapped_range);
		range->next = all_ranges;
		all_ranges = range;
	}
	pthread_mutex_unlock(&ranges_lock);
	return range;
}

static void watch(struct mapped_file *file, char *bytes, size_t size)
{
	*file = (struct mapped_file){ (const uint8_t *)bytes, size, range_acquire() };
	file->range->shrank = false;
	file->range->size = size;
	file->range->start = bytes;
}

struct error *mapped_file_init(struct mapped_file *file, int fd)
{
	*file = (struct mapped_file){ 0 };
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_create(errno, "cannot read the file's size");
	if (status.st_size == 0)
		return NULL;
	// Only a shared mapping can have an alias, but some file systems refuse one.
	char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return error_create(errno, "cannot map the file");
	watch(file, bytes, status.st_size);
	return NULL;
}

bool mapped_file_init_alias(struct mapped_file *alias, const uint8_t *bytes, size_t size,
			    uint8_t *place)
{
	*alias = (struct mapped_file){ 0 };
	size_t lead = (uintptr_t)bytes % page_size;
	size += lead;
	// An old size of 0 asks for a second mapping. A move that fails may already have emptied
	// its destination, so the first step finds out elsewhere whether the kernel allows one.
	void *second = mremap((void *)(bytes - lead), 0, size, MREMAP_MAYMOVE);
	if (second == MAP_FAILED)
		return false;
	if (mremap(second, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place - lead) == MAP_FAILED) {
		munmap(second, size);
		return false;
	}
	watch(alias, (char *)place - lead, size);
	alias->is_alias = true;
	return true;
}

void mapped_file_deinit(struct mapped_file *file)
{
	if (!file->range)
		return;
	char *start = atomic_exchange(&file->range->start, NULL);
	if (!file->is_alias)
		munmap(start, file->size);
	pthread_mutex_lock(&ranges_lock);
	file->range->next_free = free_ranges;
	free_ranges = file->range;
	pthread_mutex_unlock(&ranges_lock);
	*file = (struct mapped_file){ 0 };
}

bool mapped_file_shrank(const struct mapped_file *file)
{
	return file->range && file->range->shrank;
}

void mapped_file_evict(const struct mapped_file *file, size_t offset, size_t size)
{
	if (!file->range)
		return;
	size_t first = (offset + page_size - 1) / page_size * page_size;
	size_t end = MIN(offset + size, file->size) / page_size * page_size;
	if (first < end)
		madvise(file->range->start + first, end - first, MADV_DONTNEED);
}
