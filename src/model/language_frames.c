#include "model/language_frames.h"

#include "model/code_origin.h"

void frame_chooser_deinit(struct frame_chooser *chooser)
{
	id_map_deinit(&chooser->own_symbols);
}

static void interleave(const struct function_table *functions, struct stack native,
		       const struct word_array *words, frame_vector *out)
{
	size_t first_user = 0, next = 0;
	while (first_user < native.depth &&
	       native.frames[first_user].cpumode != PERF_RECORD_MISC_USER)
		first_user++;
	for (size_t i = 0; i <= native.depth; i++) {
		bool hidden = i == native.depth;
		for (; i >= first_user && next < words->count; next++) {
			struct language_frame frame = language_frame_unpack(word_at(words, next));
			if (frame.native_index > i - first_user && i < native.depth)
				break;
			struct binary *binary = function_table_binary(functions, frame.function);
			// A file that was cut short may lack its last functions.
			hidden |= frame.hides_native && (binary || !frame.function);
			if (binary)
				out->items[out->count++] = (struct frame){
					.address = native.frames[MIN(i, native.depth - 1)].address,
					.offset = language_offset(frame.function, frame.line),
					.binary = binary,
					.cpumode = PERF_RECORD_MISC_USER,
				};
		}
		if (!hidden)
			out->items[out->count++] = native.frames[i];
	}
}

static bool is_own(struct frame_chooser *chooser, const struct frame *frame)
{
	const struct symbol *symbol =
		frame_kind(frame) == FRAME_KERNEL ? NULL : frame_symbol(frame);
	if (!symbol)
		return false;
	enum { UNSEEN, OWN, OTHER };
	struct id_entry *known = id_map_put(&chooser->own_symbols,
					    hash_mix(binary_id(frame->binary), symbol->start));
	if (known->number == UNSEEN)
		known->number = frame_origin(frame) == ORIGIN_OWN ? OWN : OTHER;
	return known->number == OWN;
}

// Returns how many are kept. Beside a language's frames, the program's native code is its runtime.
static size_t keep_own(struct frame_chooser *chooser, struct frame *frames, size_t count,
		       bool has_language)
{
	size_t kept = 0;
	for (size_t i = 0; i < count; i++)
		if ((!has_language || frame_kind(&frames[i]) == FRAME_LANGUAGE) &&
		    is_own(chooser, &frames[i]))
			frames[kept++] = frames[i];
	if (kept || !has_language)
		return kept;
	for (size_t i = 0; i < count; i++)
		if (frame_kind(&frames[i]) == FRAME_LANGUAGE)
			frames[kept++] = frames[i];
	return kept;
}

struct stack frames_choose(struct frame_chooser *chooser, struct stack native,
			   const struct word_array *language_frames, frame_vector *room)
{
	if (!native.depth || chooser->choice == FRAMES_NATIVE ||
	    (chooser->choice == FRAMES_ALL && !language_frames->count))
		return native;
	room->count = 0;
	vector_reserve(room, native.depth + language_frames->count);
	interleave(chooser->functions, native, language_frames, room);
	size_t own = chooser->choice == FRAMES_OWN ?
			     keep_own(chooser, room->items, room->count, language_frames->count) :
			     0;
	return room->count ? (struct stack){ room->items, own ? own : room->count, native.end } :
			     native;
}
