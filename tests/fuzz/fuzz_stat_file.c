// The file of `stat record`, all the way to its report.
#include <sys/mman.h>

#include "base/file.h"
#include "format/file/reader.h"
#include "format/stat/stat_file.h"
#include "view/stat/count_report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct printer {
	struct count_sink sink;
	struct stat_config config;
	struct count_report report;
};

static struct error *print_round(struct count_sink *sink, const struct count_table *table,
				 const struct count_round *round)
{
	struct printer *printer = CONTAINER_OF(sink, struct printer, sink);
	printer->report.layout.split = printer->config.split;
	printer->report.layout.cache_level = MAX(printer->config.cache_level, 1);
	return count_report_add(&printer->report, table, round);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd_release) int fd = memfd_create("input", 0);
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", fd);
	SCOPED(stdio_release) FILE *out = fopen("/dev/null", "we");
	SCOPED(source_release) struct source *source = NULL;
	file_write_all(fd, data, size);
	error_destroy(reader_open(path, true, NULL, &source));
	struct printer printer = { { print_round }, .report = { out, path, "input" } };
	if (source)
		error_destroy(stat_file_read(source, &printer.config, &printer.sink));
	count_report_deinit(&printer.report);
	return 0;
}
