// A recording, through the pipeline and one of the sinks that look at its bytes, or into every
// export.
#include "analysis/kvm/vm_exits.h"
#include "pipeline_input.h"
#include "stream/inject.h"
#include "view/export/firefox.h"
#include "view/export/folded.h"
#include "view/export/pprof.h"
#include "view/lock_text.h"
#include "view/page/page.h"
#include "view/records/records.h"
#include "view/sched/cpu_map.h"
#include "view/sched/delay_table.h"
#include "view/sched/timehist.h"
#include "view/script/script.h"

// Without `trace`, which has a fuzzer of its own.
static struct error *print_samples(FILE *out, struct pipeline *pipeline)
{
	const struct recording *recording = pipeline_recording(pipeline);
	struct script_settings settings = { .show = { .tasks = true, .mappings = true } };
	const struct filter_settings everything = { 0 };
	SCOPED(filter_release) struct filter *filter = NULL;
	SCOPED(script_release) struct script *script = NULL;
	struct error *err = field_choice_parse(&settings.fields, "-trace,+misc,+reason,+waker");
	if (!err)
		err = filter_create(&everything, recording, &filter);
	if (!err)
		err = script_create(out, &settings, recording, filter, &script);
	return err ? err : pipeline_run(pipeline, script_as_sink(script));
}

static struct error *count_exits(FILE *out, struct pipeline *pipeline)
{
	const struct vm_exit_settings settings = { .vcpu = -1 };
	SCOPED(vm_exits_release) struct vm_exits *exits = NULL;
	struct error *err = vm_exits_create(pipeline_recording(pipeline), &settings, &exits);
	return err ? err : pipeline_run(pipeline, &exits->sink);
}

static struct error *merge_delays(FILE *out, struct pipeline *pipeline)
{
	struct inject_counts counts;
	return inject_run(pipeline, &(struct inject_settings){ "/dev/null", .merge_delays = true },
			  &counts);
}

static struct error *list_delays(FILE *out, struct pipeline *pipeline)
{
	const struct delay_settings settings = { .cpu = -1, .key_count = 1 };
	SCOPED(delays_deinit) struct delays delays = { 0 };
	struct error *err = delays_init(&delays, pipeline_recording(pipeline), &settings);
	if (!err && !(err = pipeline_run(pipeline, &delays.trace.sink)))
		delay_table_print(out, &delays, true);
	return err;
}

static struct error *map_cpus(FILE *out, struct pipeline *pipeline)
{
	const struct cpu_map_settings settings = { .compact = true };
	SCOPED(cpu_map_deinit) struct cpu_map map = { 0 };
	struct error *err = cpu_map_init(&map, out, pipeline_recording(pipeline), &settings);
	return err ? err : pipeline_run(pipeline, &map.trace.sink);
}

static struct error *print_history(FILE *out, struct pipeline *pipeline)
{
	const struct recording *recording = pipeline_recording(pipeline);
	const struct timehist_settings settings = { .history.only_idle =
							    recording->layout.data_size & 8,
						    .with_summary = true,
						    .stacks = true,
						    .wakeups = true,
						    .migrations = true,
						    .next = true };
	const struct filter_settings everything = { 0 };
	SCOPED(filter_release) struct filter *filter = NULL;
	SCOPED(timehist_deinit) struct timehist timehist = { 0 };
	struct error *err = filter_create(&everything, recording, &filter);
	if (!err && !(err = timehist_init(&timehist, out, recording, &settings, filter)) &&
	    !(err = pipeline_run(pipeline, &timehist.history.trace.sink)))
		timehist_finish(&timehist);
	return err;
}

static struct error *list_locks(FILE *out, struct pipeline *pipeline)
{
	struct recording *recording = pipeline_recording(pipeline);
	const struct filter_settings everything = { 0 };
	SCOPED(filter_release) struct filter *filter = NULL;
	SCOPED(lock_waits_deinit) struct lock_waits waits = { 0 };
	struct error *err = filter_create(&everything, recording, &filter);
	if (err || (err = lock_waits_init(&waits, recording, filter, false)) ||
	    (err = pipeline_run(pipeline, &waits.sink)))
		return err;
	lock_waits_finish(&waits);
	for (enum lock_grouping grouping = 0; grouping <= GROUP_BY_CGROUP; grouping++) {
		const struct lock_table_settings settings = { grouping, .types = UINT32_MAX };
		SCOPED(lock_table_deinit) struct lock_table table = { 0 };
		lock_table_init(&table, &waits, &settings);
		lock_table_print(
			out, &table,
			&(struct lock_style){ { { LOCK_AVERAGE_WAIT }, 1 }, .all_stacks = true });
	}
	return NULL;
}

static struct error *export_all(FILE *out, struct pipeline *pipeline)
{
	SCOPED(profile_release)
	struct profile *profile =
		profile_create(pipeline_recording(pipeline), &page_profile_settings);
	struct error *err = pipeline_run(pipeline, profile_as_sink(profile));
	if (err)
		return err;
	profile_name(profile, &page_naming);
	SCOPED(summary_deinit) struct summary summary = { 0 };
	summary_init(&summary, profile);
	summary_print(out, &summary, "profile.html");
	page_write(out, profile, &(struct page_settings){ .no_source = true, .summary = &summary });
	page_write_diff(out, &(struct page_diff){ .profiles = { profile, profile } });

	SCOPED(export_data_deinit) struct export_data data = { 0 };
	export_data_add(&data, profile, "first");
	export_data_add(&data, profile, "second");
	folded_write(out, data.profile, &(struct folded_settings){ 0 });
	folded_write(out, data.profile, &(struct folded_settings){ .wall = true, .wakers = true });
	pprof_write(out, &data);
	firefox_write(out, &data);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	pipeline_user *const users[] = { record_dump_print, print_samples, count_exits,
					 merge_delays,	    export_all,	   list_delays,
					 map_cpus,	    print_history, list_locks };
	// Bytes past the last section mean nothing, so any recording can meet any sink.
	use_as_pipeline(data, size, users[size % ARRAY_SIZE(users)]);
	return 0;
}
