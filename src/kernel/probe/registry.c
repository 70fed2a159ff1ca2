#include "kernel/probe/registry.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_LIST_SIZE = 64 << 20 };

void probes_deinit(probe_vector *probes)
{
	vector_for_each(probe, probes) {
		free(probe->group);
		free(probe->name);
		free(probe->location);
		free(probe->arguments);
		free(probe->place);
	}
	vector_deinit(probes);
}

void probe_put_definition(struct buffer *out, const struct probe *probe)
{
	buffer_printf(out, "%c:%s/%s %s%s%s", probe->is_return ? 'r' : 'p', probe->group,
		      probe->name, probe->location, *probe->arguments ? " " : "", probe->arguments);
}

bool probe_same_event(const struct probe *a, const struct probe *b)
{
	return text_equal(a->group, b->group) && text_equal(a->name, b->name);
}

static char *list_path(const struct tracefs *tracefs, bool is_user)
{
	return string_printf("%s/%cprobe_events", tracefs->path, is_user ? 'u' : 'k');
}

// "r10:group/name location arguments"
static void parse_line(char *line, bool is_user, probe_vector *probes)
{
	char *head = text_take_word(&line), *location = text_take_word(&line);
	char *group = strchr(head, ':'), *name = group ? strchr(group, '/') : NULL;
	if (!name || !location)
		return;
	vector_push(probes, (struct probe){
				    .is_user = is_user,
				    .is_return = *head == 'r',
				    .group = string_copy_n(group + 1, name - group - 1),
				    .name = string_copy(name + 1),
				    .location = string_copy(location),
				    .arguments = string_copy(line + strspn(line, " ")),
			    });
}

struct error *probes_read(const struct tracefs *tracefs, probe_vector *probes)
{
	for (int is_user = 0; is_user <= 1; is_user++) {
		SCOPED(memory_release) char *path = list_path(tracefs, is_user);
		SCOPED(buffer_deinit) struct buffer text = { 0 };
		SCOPED(error_release) struct error *err = file_read(path, MAX_LIST_SIZE, &text);
		if (err && err->errnum != ENOENT)
			return error_hint(TAKE(err), "probes need root");
		struct lines lines = lines_make(&text);
		for (char *line; (line = lines_next(&lines));)
			parse_line(line, is_user, probes);
	}
	return NULL;
}

// Returns 0 or an errno value. Opening the file without O_APPEND could remove every probe.
static int write_command(const struct tracefs *tracefs, bool is_user, const char *command)
{
	SCOPED(memory_release) char *path = list_path(tracefs, is_user);
	SCOPED(memory_release) char *line = string_printf("%s\n", command);
	SCOPED(fd_release) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd < 0 ? errno : file_write_all(fd, line, strlen(line));
}

// The kernel's reason, if the last entry of its log is about this probe; or NULL.
static char *logged_reason(const struct tracefs *tracefs, const struct probe *probe)
{
	SCOPED(memory_release) char *log = tracefs_read(tracefs, "error_log");
	const char *reason = NULL;
	for (const char *next = log; next && (next = strstr(next, "error: "));)
		reason = next += strlen("error: ");
	SCOPED(memory_release) char *head = string_printf(":%s/%s ", probe->group, probe->name);
	return reason && strstr(reason, head) ? string_copy_n(reason, strcspn(reason, "\n")) : NULL;
}

static struct error *add_one(const struct tracefs *tracefs, const struct probe *probe)
{
	SCOPED(memory_release) char *path = list_path(tracefs, probe->is_user);
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return error_hint(
			error_create(0, "this kernel has no %cprobes", probe->is_user ? 'u' : 'k'),
			"they need one built with CONFIG_%cPROBE_EVENTS",
			probe->is_user ? 'U' : 'K');
	SCOPED(buffer_deinit) struct buffer definition = { 0 };
	probe_put_definition(&definition, probe);
	int errnum = write_command(tracefs, probe->is_user, buffer_text(&definition));
	if (!errnum)
		return NULL;
	SCOPED(memory_release) char *reason = logged_reason(tracefs, probe);
	struct error *err =
		error_create(reason ? 0 : errnum, "the kernel refuses '%s'%s%s",
			     buffer_text(&definition), reason ? ": " : "", reason ? reason : "");
	if (errnum == EACCES || errnum == EPERM)
		return error_hint(err, "probes need root, and a kernel that is not locked down");
	return error_hint(err, "no probe was added");
}

struct error *probes_add(const struct tracefs *tracefs, const probe_vector *probes)
{
	vector_for_each(probe, probes) {
		struct error *err = add_one(tracefs, probe);
		if (!err)
			continue;
		for (const struct probe *added = probes->items; added < probe; added++)
			error_destroy(probe_remove(tracefs, added));
		return err;
	}
	return NULL;
}

struct error *probe_remove(const struct tracefs *tracefs, const struct probe *probe)
{
	SCOPED(memory_release) char *command = string_printf("-:%s/%s", probe->group, probe->name);
	int errnum = write_command(tracefs, probe->is_user, command);
	if (!errnum)
		return NULL;
	return error_hint(
		error_create(errnum, "cannot remove %s:%s", probe->group, probe->name), "%s",
		errnum == EBUSY ? "stop what counts or records it first" : "probes need root");
}
