#include "base/notes.h"

#include <pthread.h>

#include "base/containers/string_table.h"

// A damaged or hostile file must not bury the terminal.
enum { MAX_NOTES = 40 };

struct notes {
	pthread_mutex_t lock;
	struct string_table texts;
	size_t shown;
	bool held;
	void (*show)(void *context, const char *text);
	void *context;
};

struct notes *notes_create(void (*show)(void *context, const char *text), void *context)
{
	struct notes *notes = NEW(struct notes);
	pthread_mutex_init(&notes->lock, NULL);
	notes->show = show;
	notes->context = context;
	return notes;
}

void notes_destroy(struct notes *notes)
{
	if (!notes)
		return;
	string_table_deinit(&notes->texts);
	pthread_mutex_destroy(&notes->lock);
	free(notes);
}

static void show_pending(struct notes *notes)
{
	while (!notes->held && notes->shown < notes->texts.strings.count)
		notes->show(notes->context, notes->texts.strings.items[notes->shown++]);
}

void notes_add(struct notes *notes, const char *fmt, ...)
{
	if (!notes)
		return;
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *text = string_vprintf(fmt, args);
	va_end(args);

	pthread_mutex_lock(&notes->lock);
	bool room = notes->texts.strings.count < MAX_NOTES;
	string_table_intern(&notes->texts, room ? text : "further notes are left out");
	show_pending(notes);
	pthread_mutex_unlock(&notes->lock);
}

void notes_add_error(struct notes *notes, struct error *err)
{
	if (!err)
		return;
	SCOPED(memory_release) char *text = error_text(err);
	notes_add(notes, "%s", text);
	error_destroy(err);
}

void notes_hold(struct notes *notes, bool hold)
{
	if (!notes)
		return;
	pthread_mutex_lock(&notes->lock);
	notes->held = hold;
	show_pending(notes);
	pthread_mutex_unlock(&notes->lock);
}
