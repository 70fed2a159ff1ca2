#include "view/browser/browser.h"

#include "view/browser/dialog.h"
#include "view/health_text.h"
#include "view/records/records.h"

static void show_help(struct page *page);

static void show_information(struct page *page)
{
	struct session *session = page->session;
	SCOPED(memory_release) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return;
	if (session->live) {
		fprintf(out, "%s\n", buffer_text(&session->snapshot->health));
		vector_for_each(warning, &session->snapshot->warnings)
			fprintf(out, "\n%s\n", *warning);
	} else {
		health_print(out, session->profile->recording);
		fputc('\n', out);
		header_print(out, session->profile->recording, false);
	}
	fclose(out);
	dialog_show(session, "Health", text);
}

static void leave(struct page *page)
{
	page->session->leaving = true;
}

static void toggle_frozen(struct page *page)
{
	page->session->frozen = !page->session->frozen;
}

static void toggle_zeroing(struct page *page)
{
	page->session->zeroing = !page->session->zeroing;
	live_set_zeroing(page->session->live, page->session->zeroing);
}

static const struct binding live_bindings[] = {
	{ 'f', "f", "Freeze or resume the display", toggle_frozen },
	{ 'z', "z", "Start from zero at each refresh, or let samples fade", toggle_zeroing },
	{ 0 },
};

static const struct binding common_bindings[] = {
	{ 'i', "i", "Health, and the recording's header", show_information },
	{ '?', "? h F1", "This help", show_help },
	{ 'h', .act = show_help },
	{ PRESS_F1, .act = show_help },
	{ 'q', "q", "Go back, or quit", leave },
	{ 0 },
};

static void put_help(struct buffer *text, const struct binding *binding)
{
	for (; binding->key; binding++)
		if (binding->label)
			buffer_printf(text, "%-8s %s\n", binding->label, binding->help);
}

static void show_help(struct page *page)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_put_text(&text, "Arrows, PgUp, PgDn, Space, Home and End move\n");
	put_help(&text, page->kind->bindings);
	if (page->session->live)
		put_help(&text, live_bindings);
	put_help(&text, common_bindings);
	dialog_show(page->session, "Keys", buffer_text(&text));
}

static bool dispatch(struct page *page, const struct binding *binding, int key)
{
	while (binding->key && binding->key != key)
		binding++;
	if (binding->key)
		binding->act(page);
	return binding->key;
}

static void press(struct session *session, int key)
{
	struct page *page = *vector_last(&session->pages);
	free(TAKE(session->message));
	if (scroller_press(&page->scroller, key) || dispatch(page, common_bindings, key) ||
	    (session->live && dispatch(page, live_bindings, key)))
		return;
	if (session->profile && !dispatch(page, page->kind->bindings, key))
		session_say(session, "That key does nothing here; ? lists those that do");
}

static void close_page(struct session *session)
{
	struct page *page = session->pages.items[--session->pages.count];
	page->kind->destroy(page);
	session->leaving = false;
}

static void show_profile(struct session *session, const struct profile *profile)
{
	session->profile = profile;
	vector_for_each(stack, &profile->stacks)
		session->has_stacks |= stack->caller != 0;
	session_switch_event(session, 0);
}

static void browse(struct session *session)
{
	while (session->pages.count) {
		bool listening = session->live && !session->frozen;
		if (listening && live_take(session->live, session->snapshot))
			show_profile(session, session->snapshot->profile);
		session_draw(session);
		int key = screen_read_key(session->screen,
					  listening ? live_news_fd(session->live) : -1);
		if (key == PRESS_QUIT)
			break;
		if (key != PRESS_NOTHING)
			press(session, key);
		if (session->leaving)
			close_page(session);
	}
}

static struct error *run(struct session *session, const struct profile *profile,
			 struct notes *notes)
{
	const struct browser_settings *settings = session->settings;
	session->view = settings->table;
	session->view.waits_end_in_user = true;
	session->code = settings->code;
	session->zeroing = settings->zeroing;
	session->sources = source_files_create(&settings->code.sources);
	notes_hold(notes, true);
	struct error *err =
		screen_create(session->live ? live_end_fd(session->live) : -1, &session->screen);
	if (!err) {
		table_page_open(session);
		if (profile)
			show_profile(session, profile);
		if (settings->annotate)
			code_page_open(session, settings->annotate->binary,
				       settings->annotate->symbol);
		browse(session);
	}
	screen_destroy(session->screen);
	notes_hold(notes, false);
	while (session->pages.count)
		close_page(session);
	vector_deinit(&session->pages);
	source_files_destroy(session->sources);
	free(session->message);
	return err;
}

bool browser_is_possible(void)
{
	return screen_is_possible();
}

struct error *browser_run(const struct profile *profile, const struct browser_settings *settings,
			  struct notes *notes)
{
	if (!profile->events.count)
		return error_create(0, "%s has no events", settings->title);
	SCOPED(snapshot_deinit) struct snapshot health = { 0 };
	health_put_line(&health.health, profile->recording);
	health_warnings(profile->recording, &health.warnings);
	struct session session = { .settings = settings, .snapshot = &health };
	return run(&session, profile, notes);
}

struct error *browser_run_live(struct live *live, const struct browser_settings *settings,
			       struct notes *notes, struct snapshot *shown)
{
	struct session session = { .settings = settings, .live = live, .snapshot = shown };
	return run(&session, NULL, notes);
}
