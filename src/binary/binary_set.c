#include "binary/binary_set.h"

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "binary/jit/jit.h"
#include "binary/kind.h"
#include "binary/search/search.h"

// A file is opened when it is mapped, in case it is sampled, unless this many are open already.
enum { MAX_OPENED_AHEAD = 16384, MAX_OPEN_ATTEMPTS = 64, MAX_PREFETCHES = 4 };
// Programs that are run again and again, as compilers are, keep their symbols in between.
enum { MAX_UNHELD_KEPT = 128 };
// How far back a binary is looked for among those that have had its path.
enum { MAX_NAMESAKES = 256 };

struct member {
	struct binary *binary;
	struct binary_desc key; // As it was asked for, before anything was learnt.
	struct member *older; // With the same hash of its path.
	unsigned open_attempts;
	bool was_closed, is_prefetched;
	// The file's, where nothing else would show that it is overwritten.
	struct timespec changed;
};

// Names for a binary that has not been mapped yet.
struct early_names {
	char *path;
	struct build_id build_id;
	VECTOR(struct recorded_symbol) symbols;
	struct arena text;
	struct early_names *next;
};

struct binary_set {
	struct search_path search;
	struct id_map members, early_names; // Chains, by the hash of the path.
	struct id_map recorded_ids; // The index in the recording's build ids, by the same.
	size_t indexed_ids;
	struct id_map kernels; // The latest, by a guest's pid or HOST.
	struct id_map jitdumps; // Paths by pid, until the process has a BINARY_JIT.
	uint32_t next_id;
	binary_vector unheld; // Oldest first. Some may have a holder again.
	VECTOR(pthread_t) prefetches;
};

#define HOST UINT64_MAX

static uint64_t hash_path(const char *path)
{
	return hash_bytes(path, strlen(path));
}

struct binary_set *binary_set_create(const struct binary_settings *settings,
				     const struct recording *recording, struct notes *notes)
{
	struct binary_set *set = NEW(struct binary_set);
	search_path_init(&set->search, settings, recording, notes);
	return set;
}

static void early_names_destroy(struct early_names *names)
{
	vector_deinit(&names->symbols);
	arena_deinit(&names->text);
	free(names->path);
	free(names);
}

void binary_set_destroy(struct binary_set *set)
{
	if (!set)
		return;
	vector_for_each(thread, &set->prefetches)
		pthread_join(*thread, NULL);
	id_map_for_each(entry, &set->members) {
		for (struct member *member = entry->pointer, *older; member; member = older) {
			older = member->older;
			binary_destroy(member->binary);
			free(member);
		}
	}
	id_map_for_each(entry, &set->early_names) {
		for (struct early_names *names = entry->pointer, *next; names; names = next) {
			next = names->next;
			early_names_destroy(names);
		}
	}
	id_map_for_each(entry, &set->jitdumps)
		free(entry->pointer);
	id_map_deinit(&set->members);
	id_map_deinit(&set->early_names);
	id_map_deinit(&set->recorded_ids);
	id_map_deinit(&set->kernels);
	id_map_deinit(&set->jitdumps);
	vector_deinit(&set->unheld);
	vector_deinit(&set->prefetches);
	search_path_deinit(&set->search);
	free(set);
}

static uint64_t recorded_id_key(const char *path, bool in_guest)
{
	return hash_mix(hash_path(path), in_guest);
}

void binary_set_learn_build_ids(struct binary_set *set)
{
	const struct recording *recording = set->search.recording;
	for (; set->indexed_ids < recording->build_ids.count; set->indexed_ids++) {
		const struct build_id_entry *entry = &recording->build_ids.items[set->indexed_ids];
		bool in_guest = entry->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
				entry->cpumode == PERF_RECORD_MISC_GUEST_USER;
		id_map_put(&set->recorded_ids, recorded_id_key(entry->path, in_guest))->number =
			set->indexed_ids;
		const struct member *member = id_map_get(&set->members, hash_path(entry->path));
		if (member && !member->binary->desc.build_id.size &&
		    member->key.in_guest == in_guest && text_equal(member->key.path, entry->path))
			binary_files_learn_build_id(&member->binary->files, &entry->id);
	}
}

// perf lists one build id for each path, apart from the mappings.
static struct build_id find_recorded_id(struct binary_set *set, const struct binary_desc *desc)
{
	const struct recording *recording = set->search.recording;
	const struct id_entry *found =
		id_map_find(&set->recorded_ids, recorded_id_key(desc->path, desc->in_guest));
	// dwell puts build ids in the mappings, and a file without one may share its path with
	// others.
	if (!found || set->search.settings.live ||
	    (recording->dwell_version && desc->kind == BINARY_ELF))
		return (struct build_id){ 0 };
	return recording->build_ids.items[found->number].id;
}

static bool is_same(const struct binary_desc *a, const struct binary_desc *b)
{
	if (a->kind != b->kind || a->in_guest != b->in_guest || (a->in_guest && a->pid != b->pid) ||
	    !build_id_equal(&a->build_id, &b->build_id) || !text_equal(a->path, b->path))
		return false;
	switch (a->kind) {
	case BINARY_ELF:
		return a->build_id.size ||
		       (a->inode == b->inode && a->major == b->major && a->minor == b->minor);
	case BINARY_VDSO: // 32-bit processes have one of their own.
		return (a->start <= UINT32_MAX) == (b->start <= UINT32_MAX);
	case BINARY_JIT:
		return a->pid == b->pid;
	default:
		return a->start == b->start && a->anchor_address == b->anchor_address;
	}
}

static struct timespec change_time(const struct binary_set *set, const struct binary_desc *desc)
{
	struct stat status;
	if (!set->search.settings.live || desc->kind != BINARY_ELF || desc->build_id.size ||
	    stat(desc->path, &status) != 0 || status.st_ino != desc->inode)
		return (struct timespec){ 0 };
	return status.st_mtim;
}

// cp keeps the inode of the file that it overwrites, and the inode of a closed file may go to a new
// one. Only recent and closed files are watched, so that mapping a system library again takes no
// system call.
static bool was_overwritten(const struct binary_set *set, const struct member *member)
{
	bool may_be_reused = member->was_closed && !member->key.build_id.size;
	if (!may_be_reused && !changed_lately(member->changed.tv_sec))
		return false;
	struct timespec now = change_time(set, &member->key);
	if (!now.tv_sec)
		return may_be_reused;
	return now.tv_sec != member->changed.tv_sec || now.tv_nsec != member->changed.tv_nsec;
}

static struct member *find_member(const struct binary_set *set, const struct binary_desc *desc)
{
	struct member *member = id_map_get(&set->members, hash_path(desc->path));
	for (size_t i = 0; member && i < MAX_NAMESAKES; i++, member = member->older)
		if (is_same(&member->key, desc))
			return was_overwritten(set, member) ? NULL : member;
	return NULL;
}

static bool may_be_same_build(const struct build_id *a, const struct build_id *b)
{
	return !a->size || !b->size || build_id_equal(a, b);
}

static struct early_names **find_early_names(struct binary_set *set, const char *path,
					     const struct build_id *id)
{
	struct id_entry *entry = id_map_find(&set->early_names, hash_path(path));
	struct early_names **link = entry ? (struct early_names **)&entry->pointer : NULL;
	for (size_t i = 0; link && *link && i < MAX_NAMESAKES; i++, link = &(*link)->next)
		if (text_equal((*link)->path, path) && may_be_same_build(&(*link)->build_id, id))
			return link;
	return NULL;
}

static void claim_early_names(struct binary_set *set, struct binary *binary)
{
	struct early_names **link =
		find_early_names(set, binary->desc.path, &binary->desc.build_id);
	if (!link)
		return;
	struct early_names *names = *link;
	*link = names->next;
	vector_for_each(symbol, &names->symbols)
		binary_add_recorded(binary, symbol);
	if (!binary->desc.build_id.size)
		binary->desc.build_id = names->build_id;
	early_names_destroy(names);
}

static void claim_jitdump(struct binary_set *set, struct binary *binary)
{
	SCOPED(memory_release) char *path = id_map_get(&set->jitdumps, binary->desc.pid);
	if (path)
		jit_set_dump(binary, path);
	id_map_remove(&set->jitdumps, binary->desc.pid);
}

static struct member *add_member(struct binary_set *set, const struct binary_desc *desc)
{
	binary_set_learn_build_ids(set);
	struct binary *binary = binary_create(&set->search, desc, set->next_id++, &set->unheld);
	struct id_entry *chain = id_map_put(&set->members, hash_path(desc->path));
	struct member *member = NEW(struct member);
	*member = (struct member){ .binary = binary,
				   .key = binary->desc,
				   .older = chain->pointer,
				   .changed = change_time(set, desc) };
	chain->pointer = member;

	if (!desc->build_id.size)
		binary->desc.build_id = find_recorded_id(set, desc);
	claim_early_names(set, binary);
	uint64_t machine = desc->in_guest ? (uint32_t)desc->pid : HOST;
	if (desc->kind == BINARY_KERNEL)
		id_map_put(&set->kernels, machine)->pointer = binary;
	else if (desc->kind == BINARY_MODULE || desc->kind == BINARY_KSYMBOL)
		binary->kernel = id_map_get(&set->kernels, machine);
	else if (desc->kind == BINARY_JIT)
		claim_jitdump(set, binary);
	return member;
}

// A process may be gone before its mapping is heard of. A later one then gets its turn.
static void open_ahead(struct binary_set *set, struct member *member,
		       const struct binary_desc *desc)
{
	if (member->open_attempts == MAX_OPEN_ATTEMPTS ||
	    set->search.open_files >= MAX_OPENED_AHEAD)
		return;
	member->open_attempts++;
	if (binary_files_open(&member->binary->files, desc)) {
		member->open_attempts = MAX_OPEN_ATTEMPTS;
		member->was_closed = false;
	}
}

struct binary *binary_set_get(struct binary_set *set, const struct binary_desc *desc)
{
	struct member *member = find_member(set, desc);
	if (!member)
		member = add_member(set, desc);
	if (set->search.settings.live && desc->kind == BINARY_ELF)
		open_ahead(set, member, desc);
	return member->binary;
}

static struct member **find_link(struct binary_set *set, const struct binary *binary)
{
	struct id_entry *chain = id_map_find(&set->members, hash_path(binary->desc.path));
	struct member **link = (struct member **)&chain->pointer;
	while ((*link)->binary != binary)
		link = &(*link)->older;
	return link;
}

static void remove_member(struct binary_set *set, struct binary *binary)
{
	struct member **link = find_link(set, binary);
	SCOPED(memory_release) struct member *member = *link;
	*link = member->older;
	uint64_t hash = hash_path(binary->desc.path);
	if (!id_map_get(&set->members, hash))
		id_map_remove(&set->members, hash);
	binary_destroy(binary);
}

static bool close_member(struct binary_set *set, struct binary *binary)
{
	if (binary->ops->close)
		binary->ops->close(binary);
	if (!binary->files.image && !binary->files.debug_file)
		return false;
	struct member *member = *find_link(set, binary);
	member->open_attempts = 0;
	member->was_closed = true;
	return binary_files_close(&binary->files);
}

bool binary_set_close_unheld(struct binary_set *set, forget_fn *forget, void *context)
{
	bool lost_table = false;
	size_t count = set->unheld.count;
	set->unheld.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct binary *binary = set->unheld.items[i];
		binary->is_listed = !binary->holders;
		if (binary->holders)
			continue;
		bool is_kept = !forget ||
			       (binary->desc.kind == BINARY_ELF && count - i <= MAX_UNHELD_KEPT);
		if (!is_kept)
			forget(context, binary);
		lost_table |= close_member(set, binary);
		if (is_kept)
			set->unheld.items[set->unheld.count++] = binary;
		else
			remove_member(set, binary);
	}
	return lost_table;
}

static struct binary *find_named_binary(const struct binary_set *set, const char *path,
					const struct build_id *id)
{
	struct binary *found = NULL;
	const struct member *member = id_map_get(&set->members, hash_path(path));
	for (size_t i = 0; member && i < MAX_NAMESAKES; i++, member = member->older) {
		const struct binary_desc *desc = &member->binary->desc;
		if (!text_equal(desc->path, path))
			continue;
		if (build_id_equal(&desc->build_id, id))
			return member->binary;
		if (!found && may_be_same_build(&desc->build_id, id))
			found = member->binary;
	}
	return found;
}

static struct early_names *get_early_names(struct binary_set *set, const char *path,
					   const struct build_id *id)
{
	struct early_names **link = find_early_names(set, path, id);
	if (link)
		return *link;
	struct id_entry *chain = id_map_put(&set->early_names, hash_path(path));
	struct early_names *names = NEW(struct early_names);
	*names = (struct early_names){ string_copy(path), *id, .next = chain->pointer };
	chain->pointer = names;
	return names;
}

void binary_set_add_symbols(struct binary_set *set, struct symbols_record *symbols)
{
	struct binary *binary = find_named_binary(set, symbols->path, &symbols->build_id);
	struct early_names *early =
		binary ? NULL : get_early_names(set, symbols->path, &symbols->build_id);
	if (binary && !binary->desc.build_id.size)
		binary_files_learn_build_id(&binary->files, &symbols->build_id);
	for (struct recorded_symbol entry; symbols_record_next(symbols, &entry);) {
		if (binary) {
			binary_add_recorded(binary, &entry);
		} else {
			entry.name = arena_string(&early->text, entry.name, strlen(entry.name));
			vector_push(&early->symbols, entry);
		}
	}
}

void binary_set_add_jitdump(struct binary_set *set, int32_t pid, const char *path)
{
	struct id_entry *entry = id_map_put(&set->jitdumps, pid);
	free(entry->pointer);
	entry->pointer = string_copy(path);
	SCOPED(memory_release) char *map = string_printf("/tmp/perf-%d.map", pid);
	struct member *member =
		find_member(set, &(struct binary_desc){ BINARY_JIT, map, .pid = pid });
	if (member)
		claim_jitdump(set, member->binary);
}

static void *prefetch(void *context)
{
	struct binary_files *files = context;
	binary_files_symbols(files);
	if (files->desc->kind == BINARY_ELF)
		binary_files_imports(files);
	return NULL;
}

void binary_set_prefetch(struct binary_set *set, struct binary *binary)
{
	// The thread is only a head start: without it, the first lookup does the work.
	struct member *member = *find_link(set, binary);
	if (member->is_prefetched || binary->files.has_symbols || binary->desc.kind == BINARY_JIT ||
	    set->prefetches.count == MAX_PREFETCHES)
		return;
	member->is_prefetched = true;
	binary_hold(binary); // For good, as the thread is joined only at the end.
	pthread_t thread;
	SCOPED(error_release)
	struct error *err = thread_start("dwell-names", prefetch, &binary->files, &thread);
	if (!err)
		vector_push(&set->prefetches, thread);
}
