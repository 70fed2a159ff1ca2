// bench_replay RATE COMMAND...: captures the command with whole stacks and leaves all of it in the
// queue. Then one thread orders, unwinds, names and writes it, and prints how fast that went.
#include <sched.h>

#include "base/units.h"
#include "capture/capture.h"
#include "capture/transport/clock.h"
#include "kernel/events/event_parse.h"
#include "stream/writing/file_sink.h"

static void check(struct error *err)
{
	if (err) {
		fprintf(stderr, "%s\n", error_text(err));
		exit(1);
	}
}

// A pipeline starts no workers when it is given one CPU.
static struct pipeline *create_lone_pipeline(struct capture *capture)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	return pipeline_create(capture_as_source(capture), &(struct pipeline_settings){ 0 }, NULL);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	struct capture_settings settings = { .stacks.method = STACKS_WHOLE,
					     .queue_bytes = UINT64_C(4) << 30 };
	SCOPED(events_deinit) event_vector events = { 0 };
	SCOPED(workload_release) struct workload *workload = NULL;
	SCOPED(signals_deinit) struct signals signals = { 0 };
	check(parse_u64(argv[1], &settings.rate_hz));
	check(events_parse("cpu-clock:u", &events));
	check(workload_create(&(struct workload_settings){ argv + 2 }, &workload));
	check(signals_init(&signals));
	struct capture *capture = capture_create(&(struct capture_request){
		&settings, &events, workload, argv + 2, &signals, argv });
	check(capture_start(capture));
	while (kill(workload_pid(workload), 0) == 0)
		usleep(10000);
	capture_stop(capture);

	SCOPED(pipeline_release) struct pipeline *pipeline = create_lone_pipeline(capture);
	SCOPED(file_sink_release) struct file_sink *file = NULL;
	check(file_sink_create(pipeline, &(struct file_sink_settings){ "/dev/null" }, NULL, &file));
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	check(pipeline_run(pipeline, file_sink_as_sink(file)));
	double seconds = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / NS_PER_S;
	check(file_sink_finish(file));
	const struct health *health = &pipeline_recording(pipeline)->health;
	printf("truth samples_per_s %.0f\ntruth frames_per_sample %.1f\n",
	       (double)health->samples / seconds, (double)health->frames / (double)health->samples);
}
