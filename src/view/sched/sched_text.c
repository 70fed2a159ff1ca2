#include "view/sched/sched_text.h"

#include "base/units.h"
#include "view/text/put.h"

static void put_fraction(struct buffer *out, uint64_t time_ns, uint64_t unit_ns, int digits,
			 int width)
{
	put_decimal(out, time_ns / unit_ns, MAX(width - digits - 1, 0));
	buffer_put_u8(out, '.');
	put_zero_padded(out, time_ns % unit_ns / NS_PER_US, digits);
}

void put_seconds(struct buffer *out, uint64_t time_ns, int width)
{
	put_fraction(out, time_ns, NS_PER_S, 6, width);
}

void put_milliseconds(struct buffer *out, uint64_t time_ns, int width)
{
	put_fraction(out, time_ns, NS_PER_MS, 3, width);
}

void put_sched_thread(struct buffer *out, const struct sched_thread *thread, int width)
{
	char text[COMM_SIZE + sizeof "[-2147483648/-2147483648]"];
	if (!thread->tid)
		strcpy(text, "swapper");
	else if (thread->pid == thread->tid || thread->pid < 0)
		snprintf(text, sizeof text, "%s[%d]", thread->comm, thread->tid);
	else
		snprintf(text, sizeof text, "%s[%d/%d]", thread->comm, thread->tid, thread->pid);
	put_name(out, text, width);
}

void put_padding(struct buffer *out, size_t start, size_t width)
{
	put_repeated(out, ' ', width - MIN(out->size - start, width));
}
