#include "capture/target/describe.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/target/moved_code.h"
#include "capture/target/procfs.h"
#include "capture/target/target.h"
#include "kernel/system/system.h"

enum { MAX_BPF_FUNCTIONS = 256 };

static void put_comm(struct outbox *outbox, struct thread_id thread, const char *comm)
{
	outbox_put(outbox, thread.pid, thread.tid,
		   (struct side_record){ .type = PERF_RECORD_COMM,
					 .comm = { thread.pid, thread.tid, false, comm } });
}

static void put_fork(struct outbox *outbox, struct thread_id thread, int32_t parent_pid)
{
	int32_t parent = thread.tid == thread.pid ? parent_pid : thread.pid;
	outbox_put(outbox, thread.pid, thread.tid,
		   (struct side_record){ .type = PERF_RECORD_FORK,
					 .task = { thread.pid, parent, thread.tid, parent,
						   outbox->time_ns, .synthesized = true } });
}

// "55d0-55e0 r-xp 00002000 fe:01 1234   /usr/bin/a name"
bool describe_parse_mapping(char *line, struct mapping_record *out)
{
	out->start = strtoull(line, &line, 16);
	if (*line++ != '-')
		return false;
	out->size = strtoull(line, &line, 16) - out->start;
	const char *access = text_take_word(&line);
	if (!access || strlen(access) != 4)
		return false;
	out->prot = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
		    (access[2] == 'x' ? PROT_EXEC : 0);
	out->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	out->file_offset = strtoull(line, &line, 16);
	out->major = strtoul(line, &line, 16);
	if (*line++ != ':')
		return false;
	out->minor = strtoul(line, &line, 16);
	out->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	out->path = *line && !text_starts_with(line, "[anon:") ? line : "//anon";
	return true;
}

static void put_mappings(struct outbox *outbox, struct thread_id thread, bool with_data)
{
	SCOPED(buffer_deinit) struct buffer maps = { 0 };
	procfs_read(thread.pid, thread.tid, "maps", &maps);
	SCOPED(vector_release) VECTOR(struct mapping_record) mappings = { 0 };
	for (char *rest = buffer_text(&maps), *line; (line = strsep(&rest, "\n"));) {
		struct mapping_record mapping = { .pid = thread.pid,
						  .tid = thread.pid,
						  .cpumode = PERF_RECORD_MISC_USER };
		if (describe_parse_mapping(line, &mapping))
			vector_push(&mappings, mapping);
	}
	vector_for_each(mapping, &mappings) {
		if (mapping != mappings.items)
			moved_code_restore(mapping, mapping - 1);
		if (mapping != vector_last(&mappings))
			moved_code_restore(mapping, mapping + 1);
		if (with_data || mapping->prot & PROT_EXEC)
			outbox_put(outbox, thread.pid, thread.pid,
				   (struct side_record){ PERF_RECORD_MMAP2, .mapping = *mapping });
	}
}

static void put_command_line(struct outbox *outbox, struct thread_id thread)
{
	SCOPED(buffer_deinit) struct buffer words = { 0 };
	if (!procfs_read(thread.pid, thread.tid, "cmdline", &words) || !words.size)
		return;
	if (words.bytes[words.size - 1])
		buffer_put_u8(&words, '\0');
	outbox_put(outbox, thread.pid, thread.pid,
		   (struct side_record){
			   .type = RECORD_COMMAND_LINE,
			   .command_line = { thread.pid, (const char *)words.bytes, words.size } });
}

void describe_command_line(struct outbox *outbox, int32_t pid)
{
	put_command_line(outbox, (struct thread_id){ pid, pid });
}

bool describe_process(struct outbox *outbox, int32_t pid, struct description how)
{
	SCOPED(vector_release) thread_vector threads = { 0 };
	process_list_threads(pid, &threads);
	// A main thread that has exited shows neither mappings nor arguments.
	const struct thread_id *living = NULL;
	vector_for_each(thread, &threads) {
		struct task_stat stat;
		if (!procfs_read_stat(pid, thread->tid, &stat))
			continue;
		if (how.is_first)
			put_fork(outbox, *thread, stat.parent_pid);
		put_comm(outbox, *thread, stat.comm);
		if (!living && !task_stat_has_exited(&stat))
			living = thread;
	}
	if (living) {
		put_mappings(outbox, *living, how.with_data);
		put_command_line(outbox, *living);
	}
	return living;
}

void describe_command(struct outbox *outbox, int32_t pid)
{
	put_comm(outbox, (struct thread_id){ pid, pid }, "dwell-exec");
}

// A cgroup's id is the inode number of its folder. Takes over `fd`.
static void put_cgroup_tree(struct outbox *outbox, int fd, const char *path)
{
	struct stat status;
	DIR *folder = fstat(fd, &status) == 0 ? fdopendir(fd) : NULL;
	if (!folder) {
		fd_release(&fd);
		return;
	}
	outbox_put(outbox, 0, 0,
		   (struct side_record){ .type = PERF_RECORD_CGROUP,
					 .cgroup = { status.st_ino, *path ? path : "/" } });
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, ".."))
			continue;
		SCOPED(memory_release) char *below = string_printf("%s/%s", path, entry->d_name);
		put_cgroup_tree(outbox, openat(fd, entry->d_name, O_DIRECTORY | O_CLOEXEC), below);
	}
	closedir(folder);
}

void describe_cgroups(struct outbox *outbox)
{
	int root;
	SCOPED(error_release) struct error *err = cgroup_open("/", &root);
	if (!err)
		put_cgroup_tree(outbox, root, "");
}

static void put_bpf_program(struct outbox *outbox, uint32_t id)
{
	SCOPED(fd_release) int fd = bpf_prog_get_fd_by_id(id);
	uint64_t addresses[MAX_BPF_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_BPF_FUNCTIONS,
				      .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .jited_func_lens = (uintptr_t)sizes };
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof info }) != 0)
		return;
	struct build_id tag = { .size = sizeof info.tag };
	memcpy(tag.bytes, info.tag, sizeof info.tag);
	SCOPED(memory_release)
	char *name = string_printf("bpf_prog_%s%s%.*s", build_id_format(&tag).text,
				   *info.name ? "_" : "", (int)sizeof info.name, info.name);
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && addresses[i]; i++)
		outbox_put(outbox, -1, -1,
			   (struct side_record){ .type = PERF_RECORD_KSYMBOL,
						 .ksymbol = { addresses[i], sizes[i],
							      PERF_RECORD_KSYMBOL_TYPE_BPF,
							      .name = name } });
}

void describe_bpf_programs(struct outbox *outbox)
{
	for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;)
		put_bpf_program(outbox, id);
}
