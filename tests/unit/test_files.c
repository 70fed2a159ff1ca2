#include "unit.h"

#include <fcntl.h>
#include <ftw.h>

#include "base/file.h"
#include "base/mapped_file.h"
#include "base/output_file.h"

static int enter_scratch(void **state)
{
	*state = string_copy("/tmp/dwell-unit-XXXXXX");
	return !mkdtemp(*state) || chdir(*state) != 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *at)
{
	return remove(path);
}

static int leave_scratch(void **state)
{
	SCOPED(memory_release) char *folder = *state;
	return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_output(const char *path, const char *text)
{
	SCOPED(fd_release) int fd = -1;
	assert_succeeds(output_file_create(path, NULL, &fd));
	assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
}

static void assert_holds(const char *path, const char *expected)
{
	SCOPED(memory_release) char *text = file_read_value("%s", path);
	assert_string_equal(text ? text : "(no file)", expected);
}

static void output_is_private_and_keeps_the_old_file(void **state)
{
	write_output("out", "first");
	write_output("out", "");
	write_output("out", "second");
	assert_holds("out.old", "first");
	struct stat status;
	assert_int_equal(stat("out", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void output_never_goes_through_a_link(void **state)
{
	write_output("precious", "keep");
	assert_int_equal(symlink("precious", "out") | symlink("precious", "out.old"), 0);
	write_output("out", "first");
	write_output("out", "second");
	assert_holds("precious", "keep");
	assert_holds("out", "second");
}

static void paths_stay_under_their_root(void **state)
{
	write_output("secret", "outside");
	assert_int_equal(mkdir("root", 0700), 0);
	write_output("root/secret", "inside");
	assert_int_equal(symlink("../../secret", "root/up") | mkfifo("root/fifo", 0600), 0);
	SCOPED(fd_release) int root = open("root", O_PATH), fd = -1;
	assert_fails_with(file_open_regular(root, "/fifo", &fd), "not a regular file");
	assert_succeeds(file_open_regular(root, "/../up", &fd));
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	assert_succeeds(file_read_fd(fd, 100, &text));
	assert_string_equal(buffer_text(&text), "inside");
}

static void a_truncated_mapping_reads_as_zeroes(void **state)
{
	enum { SIZE = 1 << 18 };
	SCOPED(fd_release) int fd = -1;
	assert_succeeds(output_file_create("mapped", NULL, &fd));
	assert_int_equal(pwrite(fd, "x", 1, SIZE - 1), 1);
	SCOPED(mapped_file_deinit) struct mapped_file file = { 0 };
	assert_succeeds(mapped_file_init(&file, fd));
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(file.bytes[SIZE - 1], 0);
	assert_true(mapped_file_shrank(&file));
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(output_is_private_and_keeps_the_old_file),
		IN_SCRATCH(output_never_goes_through_a_link),
		IN_SCRATCH(paths_stay_under_their_root),
		IN_SCRATCH(a_truncated_mapping_reads_as_zeroes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
