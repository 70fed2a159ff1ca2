#include "capture/heap/programs_watch.h"

#include "base/containers/string_table.h"
#include "base/text.h"
#include "capture/heap/allocators.h"
#include "format/heap.h"

enum { MAX_NOTES = 5, NOT_MAPPED_YET = 0 };

struct programs_watch {
	struct stage stage;
	struct notes *notes;
	size_t note_count;
	struct string_table paths;
	struct id_map
		noted; // By the id of a path, for each that was judged: whether it has a note.
	// The processes that have not loaded the library since their exec, and their program's id
	// plus one.
	struct id_map starting;
};

static void judge_once(struct programs_watch *watch, const char *path, uint32_t id)
{
	if (id_map_find(&watch->noted, id))
		return;
	struct allocator_verdict verdict = allocator_judge(path);
	id_map_put(&watch->noted, id)->number = verdict.obstacle != NULL;
	if (verdict.obstacle && watch->note_count++ < MAX_NOTES)
		notes_add(
			watch->notes,
			"%s %s, so --heap misses its blocks; as the command itself, or with -p, it is measured by its resident memory",
			path, verdict.obstacle);
	if (verdict.pools_objects && !getenv("PYTHONMALLOC"))
		notes_add(
			watch->notes,
			"Python cuts small objects from arenas, which --heap charges to whoever opens one; PYTHONMALLOC=malloc shows each object");
}

static void take_mapping(struct programs_watch *watch, const struct mapping_record *mapping)
{
	struct id_entry *process = id_map_find(&watch->starting, mapping->pid);
	if (!process || *mapping->path != '/' || mapping->path[1] == '/')
		return;
	if (text_equal(text_basename(mapping->path), HEAP_LIBRARY_NAME)) {
		id_map_remove(&watch->starting, mapping->pid);
	} else if (process->number == NOT_MAPPED_YET) {
		uint32_t id = string_table_id(&watch->paths, mapping->path);
		process->number = id + 1;
		judge_once(watch, mapping->path, id);
	}
}

static void note_missed(struct programs_watch *watch, const struct id_entry *process)
{
	if (!process || process->number == NOT_MAPPED_YET)
		return;
	uint32_t id = process->number - 1;
	if (!id_map_put(&watch->noted, id)->number++ && watch->note_count++ < MAX_NOTES)
		notes_add(
			watch->notes,
			"%s started without the preloaded library, so --heap misses its blocks; it may be setuid, or its environment may have been cleared",
			watch->paths.strings.items[id]);
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct programs_watch *watch = CONTAINER_OF(stage, struct programs_watch, stage);
	const struct side_record *side = &item->side;
	uint32_t type = item->record.type;
	if (type == PERF_RECORD_COMM && side->comm.is_exec) {
		id_map_put(&watch->starting, side->comm.pid)->number = NOT_MAPPED_YET;
	} else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
		take_mapping(watch, &side->mapping);
	} else if (type == PERF_RECORD_EXIT && side->task.pid == side->task.tid) {
		note_missed(watch, id_map_find(&watch->starting, side->task.pid));
		id_map_remove(&watch->starting, side->task.pid);
	} else if (type == RECORD_END) {
		id_map_for_each(process, &watch->starting)
			note_missed(watch, process);
	}
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct programs_watch *watch = CONTAINER_OF(stage, struct programs_watch, stage);
	string_table_deinit(&watch->paths);
	id_map_deinit(&watch->noted);
	id_map_deinit(&watch->starting);
	free(watch);
}

struct stage *programs_watch_create(struct notes *notes, struct stage *next)
{
	struct programs_watch *watch = NEW(struct programs_watch);
	*watch = (struct programs_watch){ { put, destroy, next }, notes };
	return &watch->stage;
}
