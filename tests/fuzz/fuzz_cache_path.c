// The name of an archive's member, which must never lead out of the build-id cache.
#include "base/text.h"
#include "binary/search/build_id_cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	buffer_put(&name, data, size);
	struct cached_file file;
	SCOPED(memory_release)
	char *folder =
		cached_file_parse(buffer_text(&name), &file) ? cached_file_folder(&file) : NULL;
	if (folder && (*folder == '/' || text_starts_with(folder, "../") || strstr(folder, "/../")))
		abort();
	return 0;
}
