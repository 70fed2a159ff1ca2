#include "capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"

enum { MAX_LINE = 4096 };

static struct error *open_descriptor(const char *number, int *fd)
{
	int given;
	struct error *err = parse_int(number, &given);
	if (!err && (*fd = fcntl(given, F_DUPFD_CLOEXEC, 0)) < 0)
		err = error_hint(error_create(errno, "cannot use descriptor %d", given),
				 "open it in the shell that starts dwell");
	return err;
}

// For writing too, so that it stays open while writers come and go.
static struct error *open_fifo(const char *path, int *fd)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
		return error_hint(error_create(0, "%s is not a FIFO", path), "make it with mkfifo");
	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *fd < 0 ? error_create(errno, "cannot open %s", path) : NULL;
}

struct error *control_open(struct control *control, const char *spec)
{
	bool is_fifo = text_starts_with(spec, "fifo:");
	SCOPED(string_vector_deinit) string_vector ends = { 0 };
	if (is_fifo || text_starts_with(spec, "fd:"))
		text_split(strchr(spec, ':') + 1, ',', &ends);
	if (ends.count < 1 || ends.count > 2)
		return error_hint(error_create(0, "--control: cannot understand '%s'", spec),
				  "write fifo:PATH[,ACK_PATH] or fd:N[,ACK_N]");
	*control = (struct control){ .is_open = true, .fd = -1, .ack_fd = -1 };
	struct error *(*open_end)(const char *, int *) = is_fifo ? open_fifo : open_descriptor;
	struct error *err = open_end(ends.items[0], &control->fd);
	if (!err && ends.count == 2)
		err = open_end(ends.items[1], &control->ack_fd);
	return error_wrap(err, "--control");
}

void control_close(struct control *control)
{
	if (!control->is_open)
		return;
	fd_release(&control->fd);
	fd_release(&control->ack_fd);
	buffer_deinit(&control->unread);
	control->is_open = false;
}

static bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events }, 1, 0) > 0;
}

static void read_more(struct control *control)
{
	char bytes[256];
	ssize_t size = read(control->fd, bytes, sizeof bytes);
	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		close(fd_take(&control->fd));
	if (control->unread.size > MAX_LINE)
		control->unread.size = 0;
	buffer_put(&control->unread, bytes, MAX(size, 0));
}

// Moves the first line that is not empty to `last_line`. A NUL ends a line too.
static bool take_line(struct control *control)
{
	struct buffer *unread = &control->unread;
	for (size_t length; (length = strcspn(buffer_text(unread), "\r\n")) < unread->size;) {
		unread->bytes[length] = '\0';
		text_copy(control->last_line, sizeof control->last_line, (char *)unread->bytes);
		unread->size -= length + 1;
		memmove(unread->bytes, unread->bytes + length + 1, unread->size);
		if (length)
			return true;
	}
	return false;
}

enum control_command control_next(struct control *control)
{
	static const char *const words[CONTROL_UNKNOWN] = { [CONTROL_ENABLE] = "enable",
							    [CONTROL_DISABLE] = "disable",
							    [CONTROL_STOP] = "stop",
							    [CONTROL_PING] = "ping" };
	if (!control->is_open)
		return CONTROL_NONE;
	if (!take_line(control)) {
		if (is_ready(control->fd, POLLIN))
			read_more(control);
		if (!take_line(control))
			return CONTROL_NONE;
	}
	enum control_command command = CONTROL_ENABLE;
	while (command < CONTROL_UNKNOWN && !text_equal(words[command], control->last_line))
		command++;
	return command;
}

void control_acknowledge(struct control *control)
{
	static const char answer[] = "ack\n"; // perf sends the NUL too, and its clients read it.
	if (is_ready(control->ack_fd, POLLOUT) && write(control->ack_fd, answer, sizeof answer) < 0)
		close(fd_take(&control->ack_fd));
}
