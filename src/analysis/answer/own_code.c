#include "analysis/answer/own_code.h"

#include "analysis/answer/objects.h"
#include "analysis/answer/shares.h"
#include "analysis/answer/timelines.h"
#include "base/short_name.h"
#include "base/text.h"
#include "profile/own_function.h"

// In rising order of what a function tells a user.
enum rank {
	RANK_NONE,
	RANK_START_UP, // What starts a program or a thread; and a runtime's code without names.
	RANK_RUNTIME,
	RANK_UNNAMED_LIBRARY,
	RANK_UNNAMED_OWN,
	RANK_LIBRARY,
	RANK_CLOSURE,
	RANK_OWN,
	RANK_LANGUAGE_LIBRARY,
	RANK_LANGUAGE_CLOSURE,
	RANK_LANGUAGE_OWN,
};

enum { MAX_WRAPPERS = 6 };

static bool starts_threads(const char *name)
{
	static const char *const parts[] = { "_start",	"start_thread", "clone",     "call_once",
					     "_M_run",	"catch_unwind", "backtrace", "goexit",
					     ".mstart", ".systemstack", ".mcall" };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static bool is_closure(const char *name)
{
	if (!strpbrk(name, "{<($"))
		return false;
	SCOPED(memory_release) char *bare = short_name(name);
	return text_ends_with(bare, "}") || text_equal(bare, "operator()") ||
	       strstr(bare, "lambda$") || strstr(bare, "$$Lambda") ||
	       (text_ends_with(bare, ">") && !strstr(bare, "operator") &&
		!text_ends_with(bare, "init>"));
}

static enum rank rank_function(const struct profile_function *function, const char *file)
{
	enum code_origin origin = function_origin(function, file);
	// Time that was not sampled has one kernel frame, whose name in brackets says so.
	if (origin == ORIGIN_NONE)
		return function_in_kernel(function) && *function->name == '[' ? RANK_START_UP :
										RANK_NONE;
	if (!function->named)
		return origin == ORIGIN_OWN	? RANK_UNNAMED_OWN :
		       origin == ORIGIN_LIBRARY ? RANK_UNNAMED_LIBRARY :
						  RANK_START_UP;
	if (function_kind(function) != FRAME_NATIVE)
		return origin != ORIGIN_OWN	  ? RANK_LANGUAGE_LIBRARY :
		       is_closure(function->name) ? RANK_LANGUAGE_CLOSURE :
						    RANK_LANGUAGE_OWN;
	if (origin == ORIGIN_RUNTIME)
		return starts_threads(function->name) ? RANK_START_UP : RANK_RUNTIME;
	return origin == ORIGIN_LIBRARY	  ? RANK_LIBRARY :
	       is_closure(function->name) ? RANK_CLOSURE :
					    RANK_OWN;
}

static void rank_sites(struct own_code *code)
{
	const struct profile *profile = code->profile;
	SCOPED(id_map_deinit) struct id_map known = { 0 }; // Ranks plus one, by function and file.
	for (size_t id = 1; id < profile->sites.count; id++) {
		const struct profile_site *site = &profile->sites.items[id];
		struct id_entry *rank =
			id_map_put(&known, hash_mix(site->function, (uintptr_t)site->file));
		if (!rank->number)
			rank->number =
				1 + rank_function(profile_site_function(profile, id), site->file);
		code->ranks[id] = rank->number - 1;
	}
}

static bool rank_is_own(enum rank rank)
{
	return rank == RANK_UNNAMED_OWN || (rank >= RANK_CLOSURE && rank != RANK_LANGUAGE_LIBRARY);
}

static bool is_main(const char *name)
{
	return text_equal(name, "main") || text_ends_with(name, ".main") ||
	       text_ends_with(name, "::main") || text_starts_with(name, "main._omp_fn") ||
	       text_ends_with(name, "<module>") || text_ends_with(name, "<main>") ||
	       text_starts_with(name, "{main");
}

static void find_owner(struct own_code *code, uint32_t stack)
{
	const struct profile *profile = code->profile;
	const struct profile_frame *frame =
		&profile->frames.items[profile->stacks.items[stack].frame];
	const struct stack_owner *above = &code->owners[profile->stacks.items[stack].caller];
	uint32_t best = frame->first_site;
	for (uint32_t site = best + 1; site < frame->first_site + frame->site_count; site++)
		if (code->ranks[site] >= code->ranks[best])
			best = site;
	enum rank rank = code->ranks[best];
	// Of a runtime's functions the outermost is the one that a user has heard of.
	if (!rank || rank < above->rank || (rank == above->rank && rank == RANK_RUNTIME))
		code->owners[stack] = *above;
	else
		code->owners[stack] =
			(struct stack_owner){ profile->sites.items[best].function, stack,
					      rank == above->rank ? above->depth + 1 : 0, rank };
	// Under a language's frames, the native ones are its interpreter's.
	struct stack_owner *owner = &code->owners[stack];
	owner->has_own = rank_is_own(owner->rank) || (owner->rank < RANK_LANGUAGE_LIBRARY &&
						      (above->has_own || rank_is_own(rank)));
	code->exists |= owner->has_own;
}

// Such as a scoped lock's.
static bool is_constructor_or_destructor(const char *name)
{
	if (!strstr(name, "::"))
		return false;
	SCOPED(memory_release) char *bare = short_name(name);
	char *method = strrchr(bare, ':');
	if (!method || method == bare)
		return false;
	method[-1] = '\0';
	return method[1] == '~' || text_equal(method + 1, "drop") ||
	       text_ends_with(bare, method + 1);
}

static uint64_t wait_kind(const struct profile *profile, const struct profile_entry *entry)
{
	const char *lock = entry->reason == WAIT_LOCK ? entry_object(profile, entry).name : NULL;
	return hash_mix(entry->reason << 8 | entry->waker_kind, (uintptr_t)lock);
}

static void find_wrappers(struct own_code *code)
{
	const struct profile *profile = code->profile;
	SCOPED(id_map_deinit)
	struct id_map calls = { 0 }; // Tallies of kinds, by function and caller.
	vector_for_each(entry, &profile->entries) {
		const struct stack_owner *owner = &code->owners[entry->stack], *caller;
		for (int level = 0; reason_is_blocked(entry->reason) && level < MAX_WRAPPERS &&
				    (caller = own_code_caller(code, owner));
		     level++, owner = caller) {
			struct id_entry *call = id_map_put(&calls, (uint64_t)owner->function << 32 |
									   caller->function);
			if (!call->pointer)
				call->pointer = NEW(struct tally);
			tally_add(call->pointer, wait_kind(profile, entry), entry->period);
		}
	}
	SCOPED(id_map_deinit) struct id_map kinds = { 0 }; // The first caller's, by function.
	id_map_for_each(call, &calls) {
		struct tally *tally = call->pointer;
		const struct id_entry *other = id_map_find(&kinds, call->key >> 32);
		if (other)
			code->wrappers[call->key >> 32] |= other->number != tally->leader;
		else
			id_map_put(&kinds, call->key >> 32)->number = tally->leader;
		tally_deinit(tally);
		free(tally);
	}
}

void own_code_init(struct own_code *code, const struct profile *profile)
{
	*code = (struct own_code){
		.profile = profile,
		.owners = memory_alloc(profile->stacks.count, sizeof *code->owners),
		.ranks = memory_alloc(profile->sites.count, sizeof *code->ranks),
		.wrappers = memory_alloc(profile->functions.count, sizeof *code->wrappers),
	};
	rank_sites(code);
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++)
		find_owner(code, stack);
	for (size_t id = 1; id < profile->functions.count; id++) {
		const char *name = profile->functions.items[id].name;
		code->wrappers[id] = is_constructor_or_destructor(name);
		code->tasks_move |= text_starts_with(name, "runtime.goexit") ||
				    text_starts_with(name, "runtime.mcall");
	}
	find_wrappers(code);
}

void own_code_deinit(struct own_code *code)
{
	free(code->owners);
	free(code->ranks);
	free(code->wrappers);
}

const struct stack_owner *own_code_caller(const struct own_code *code,
					  const struct stack_owner *owner)
{
	return owner->depth ? &code->owners[code->profile->stacks.items[owner->stack].caller] :
			      NULL;
}

bool own_code_has_name(const struct own_code *code, const struct stack_owner *owner)
{
	const struct profile_function *function = &code->profile->functions.items[owner->function];
	return function->named && !is_main(function->name);
}

bool own_code_tells(const struct own_code *code, const struct stack_owner *caller)
{
	return caller->depth && own_code_has_name(code, caller);
}

const struct stack_owner *own_code_waiter(const struct own_code *code, uint32_t stack)
{
	const struct stack_owner *owner = &code->owners[stack];
	for (int level = 0; level < MAX_WRAPPERS && owner->depth && code->wrappers[owner->function];
	     level++) {
		const struct stack_owner *caller = own_code_caller(code, owner);
		if (is_main(code->profile->functions.items[caller->function].name))
			break;
		owner = caller;
	}
	return owner;
}

// Names such as "__libc_read" and "std::_Function_handler" mean nothing to the caller.
static bool is_public(const char *name)
{
	SCOPED(memory_release) char *bare = short_name(name);
	return *bare != '_' && !strstr(bare, "::_") && !strstr(bare, "operator") &&
	       !strchr(bare, '@');
}

uint32_t own_code_callee(const struct own_code *code, uint32_t stack,
			 const struct stack_owner *owner, bool libraries)
{
	const struct profile *profile = code->profile;
	bool in_language = owner->rank >= RANK_LANGUAGE_LIBRARY;
	uint32_t inlined = 0, entrance = 0;
	for (; stack && stack >= owner->stack; stack = profile->stacks.items[stack].caller) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[stack].frame];
		for (uint32_t site = frame->first_site;
		     site < frame->first_site + frame->site_count; site++) {
			uint32_t function = profile->sites.items[site].function;
			enum rank rank = code->ranks[site];
			if (stack == owner->stack && function == owner->function)
				break;
			if (stack == owner->stack && rank == owner->rank &&
			    !code->wrappers[function])
				inlined = function;
			else if (in_language ? rank == RANK_LANGUAGE_LIBRARY :
					       rank == RANK_RUNTIME || rank == RANK_LIBRARY)
				entrance = function;
		}
	}
	if (inlined || !libraries || !entrance || !rank_is_own(owner->rank))
		return inlined;
	return is_public(profile->functions.items[entrance].name) ? entrance : 0;
}

bool own_code_is_absent(const struct own_code *code, uint32_t stack)
{
	const struct stack_owner *owner = &code->owners[stack];
	return code->exists && owner->rank && !owner->has_own;
}

bool own_code_is_under(const struct own_code *code, uint32_t stack, uint32_t function)
{
	const struct stack_owner *owner = &code->owners[stack];
	while (owner && owner->function != function)
		owner = own_code_caller(code, owner);
	return owner;
}
