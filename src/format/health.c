#include "format/health.h"

#include "base/text.h"

// Files beyond this many share the last row, which keeps counting linear.
enum { MAX_UNNAMED_FILES = 256 };

void health_deinit(struct health *health)
{
	vector_for_each(file, &health->unnamed)
		free(file->path);
	vector_deinit(&health->unnamed);
}

static struct unnamed_file *unnamed_row(struct health *health, const char *path)
{
	vector_for_each(file, &health->unnamed)
		if (text_equal(file->path, path))
			return file;
	if (health->unnamed.count == MAX_UNNAMED_FILES)
		path = "[other files]";
	if (health->unnamed.count <= MAX_UNNAMED_FILES)
		vector_push(&health->unnamed, (struct unnamed_file){ string_copy(path) });
	return vector_last(&health->unnamed);
}

void health_count_unnamed(struct health *health, const char *path, uint64_t frames, uint64_t leaves)
{
	struct unnamed_file *file = unnamed_row(health, path);
	file->frames += frames;
	file->leaves += leaves;
}

// The recorder's totals include what the kernel's records say, so the two are not added.
uint64_t health_lost_samples(const struct health *health)
{
	return health->capture.method ? health->capture.lost_samples : health->lost_records;
}

uint64_t health_throttled_ns(const struct health *health)
{
	return MAX(health->capture.throttled_ns, health->throttled_ns);
}

uint64_t health_covered_ns(const struct health *health)
{
	return health->capture.cpu_struck_ns ?: health->cpu_sampled_ns;
}

uint64_t health_stacks(const struct health *health)
{
	uint64_t stacks = 0;
	for (int end = 0; end < STACK_END_COUNT; end++)
		stacks += health->stack_ends[end];
	return stacks;
}

uint64_t health_unnamed_frames(const struct health *health)
{
	uint64_t frames = 0;
	vector_for_each(file, &health->unnamed)
		frames += file->frames;
	return frames;
}
