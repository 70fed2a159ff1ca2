#include "runtime/target_memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/containers/hash_index.h"
#include "runtime/walker_abi.h"

enum { BLOCK_SIZE = 1024, BLOCKS = 512 }; // A block never spans two pages.

struct cached_block {
	uint64_t address, epoch;
	uint8_t bytes[BLOCK_SIZE];
};

struct memory_cache {
	struct cached_block blocks[BLOCKS];
};

struct memory_cache *memory_cache_create(void)
{
	return NEW(struct memory_cache);
}

static bool read_snapshot(const struct target_memory *memory, uint64_t address, void *out,
			  size_t size)
{
	for (struct cursor rest = memory->snapshots; rest.left;) {
		struct snapshot snapshot;
		cursor_read(&rest, &snapshot, sizeof snapshot);
		const uint8_t *bytes = cursor_take(&rest, snapshot.size, 1);
		cursor_take(&rest, -snapshot.size % 8, 1);
		if (rest.failed)
			break;
		uint64_t offset = address - snapshot.address;
		if (offset <= snapshot.size && size <= snapshot.size - offset) {
			memcpy(out, bytes + offset, size);
			return true;
		}
	}
	return false;
}

static bool read_process(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	enum language_end failure = LANGUAGE_UNREADABLE;
	if (memory->reads_left) {
		memory->reads_left--;
		struct iovec here = { out, size }, there = { (void *)(uintptr_t)address, size };
		errno = 0;
		if (memory->read ?
			    memory->read(memory->context, address, out, size) :
			    process_vm_readv(memory->tid, &here, 1, &there, 1, 0) == (ssize_t)size)
			return true;
		// The thread may have ended before its process.
		if (errno == ESRCH && memory->tid != memory->pid) {
			memory->tid = memory->pid;
			return read_process(memory, address, out, size);
		}
		if (errno == ESRCH || errno == EPERM)
			failure = errno == ESRCH ? LANGUAGE_GONE : LANGUAGE_NO_ACCESS;
	}
	memory->failure = failure;
	return false;
}

static bool read_cached(struct target_memory *memory, uint64_t address, uint8_t *out, size_t size)
{
	if (!memory->cache || size > 2 * BLOCK_SIZE)
		return read_process(memory, address, out, size);
	while (size) {
		size_t offset = address % BLOCK_SIZE, part = MIN(size, BLOCK_SIZE - offset);
		uint64_t start = address - offset;
		struct cached_block *block = &memory->cache->blocks[hash_mix(0, start) % BLOCKS];
		if (block->address != start || block->epoch != memory->epoch || !block->epoch) {
			block->epoch = 0;
			if (!read_process(memory, start, block->bytes, BLOCK_SIZE))
				return false;
			block->address = start;
			block->epoch = memory->epoch;
		}
		memcpy(out, block->bytes + offset, part);
		out += part;
		address += part;
		size -= part;
	}
	return true;
}

bool target_read(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	if (!size || read_snapshot(memory, address, out, size) ||
	    read_cached(memory, address, out, size))
		return true;
	memset(out, 0, size);
	return false;
}

bool target_read_fresh(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
	if (!size || read_process(memory, address, out, size))
		return true;
	memset(out, 0, size);
	return false;
}

uint64_t target_u64(struct target_memory *memory, uint64_t address)
{
	uint64_t value;
	target_read(memory, address, &value, sizeof value);
	return value;
}

uint32_t target_u32(struct target_memory *memory, uint64_t address)
{
	uint32_t value;
	target_read(memory, address, &value, sizeof value);
	return value;
}

uint16_t target_u16(struct target_memory *memory, uint64_t address)
{
	uint16_t value;
	target_read(memory, address, &value, sizeof value);
	return value;
}

uint8_t target_u8(struct target_memory *memory, uint64_t address)
{
	uint8_t value;
	target_read(memory, address, &value, sizeof value);
	return value;
}

bool target_bytes(struct target_memory *memory, uint64_t address, uint64_t size, struct buffer *out)
{
	uint8_t bytes[MAX_TARGET_STRING];
	if (size > sizeof bytes || !target_read(memory, address, bytes, size))
		return false;
	buffer_put(out, bytes, size);
	return true;
}

bool target_c_string(struct target_memory *memory, uint64_t address, struct buffer *out)
{
	for (size_t i = 0; i <= MAX_TARGET_STRING; i++) {
		uint8_t byte;
		if (!target_read(memory, address + i, &byte, 1))
			return false;
		if (!byte)
			return true;
		buffer_put_u8(out, byte);
	}
	return false;
}

static void put_utf8(struct buffer *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	if (!character || character > 0x10ffff || character >> 11 == 0xd800 >> 11)
		character = 0xfffd;
	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	buffer_put_u8(out, leads[more] | character >> 6 * more);
	while (more--)
		buffer_put_u8(out, 0x80 | (character >> 6 * more & 0x3f));
}

bool target_text(struct target_memory *memory, uint64_t address, uint64_t length, unsigned width,
		 struct buffer *out)
{
	uint8_t bytes[4 * MAX_TARGET_STRING];
	if (length > MAX_TARGET_STRING || (width != 1 && width != 2 && width != 4) ||
	    !target_read(memory, address, bytes, length * width))
		return false;
	for (struct cursor text = cursor_make(bytes, length * width, false); text.left;) {
		uint32_t character = width == 1 ? cursor_u8(&text) :
				     width == 2 ? cursor_u16(&text) :
						  cursor_u32(&text);
		struct cursor ahead = text;
		uint32_t low = width == 2 ? cursor_u16(&ahead) : 0;
		if (character >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
			text = ahead;
		}
		put_utf8(out, character);
	}
	return true;
}
