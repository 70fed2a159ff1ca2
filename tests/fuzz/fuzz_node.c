// Node's walker and reader. The input is a list of changes to a made-up heap, of four bytes each:
// a place, a kind and a value. Those of the second half are made after the sample was taken.
#include "../support/v8_heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void change(struct v8_process *v8, struct cursor changes)
{
	while (changes.left >= 4) {
		size_t place = cursor_u16(&changes) % v8->used;
		uint8_t kind = cursor_u8(&changes), value = cursor_u8(&changes);
		if (kind < 128)
			v8->bytes[place] = value;
		else // A reference to some object.
			*v8_field(v8, FAKE_MEMORY + place, 0) =
				FAKE_MEMORY + 1 + 32 * (value + kind % 2 * 256);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(v8_process_release) struct v8_process *v8 = v8_process_create();
	struct cursor later = cursor_make(data, size, false);
	change(v8, cursor_split(&later, size / 8 * 4));
	for (int sample = 0; sample < 2; sample++) {
		if ((size >> sample) % 2 == 0) // Else there is no BPF.
			fake_process_walk(&v8->host);
		v8_process_unwind(v8);
		change(v8, later);
		v8_process_name(v8);
		vector_for_each(word, &v8->host.frames)
			if (language_frame_unpack(*word).native_index > V8_FRAMES)
				abort();
	}
	return 0;
}
