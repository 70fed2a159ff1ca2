#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#include "base/library.h"
#include "base/text.h"
#include "kernel/events/vendor_events.h"

struct pfm {
	LIBRARY_FUNCTION(pfm_initialize);
	LIBRARY_FUNCTION(pfm_get_os_event_encoding);
	LIBRARY_FUNCTION(pfm_get_pmu_info);
	LIBRARY_FUNCTION(pfm_get_event_info);
	LIBRARY_FUNCTION(pfm_get_event_next);
	LIBRARY_FUNCTION(pfm_get_event_attr_info);
};

static struct error *pfm_load(struct pfm *pfm)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL(struct pfm, pfm_initialize),
		LIBRARY_SYMBOL(struct pfm, pfm_get_os_event_encoding),
		LIBRARY_SYMBOL(struct pfm, pfm_get_pmu_info),
		LIBRARY_SYMBOL(struct pfm, pfm_get_event_info),
		LIBRARY_SYMBOL(struct pfm, pfm_get_event_next),
		LIBRARY_SYMBOL(struct pfm, pfm_get_event_attr_info),
		{ 0 },
	};
	struct error *err = library_load("libpfm.so.4", "libpfm4", symbols, pfm);
	if (!err)
		pfm->pfm_initialize(); // Where that fails, every later call finds nothing.
	return err;
}

// Whether it is a part of this machine, and not libpfm4's copy of the kernel's generic events.
static bool read_pmu(const struct pfm *pfm, pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof *pmu };
	return pfm->pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type != PFM_PMU_TYPE_OS_GENERIC;
}

static bool encode_exactly(const struct pfm *pfm, const char *name, struct pfm_encoding *out)
{
	struct perf_event_attr attr = { .size = sizeof attr };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof arg };
	pfm_event_info_t event = { .size = sizeof event };
	pfm_pmu_info_t pmu;
	bool found = pfm->pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						    &arg) == PFM_SUCCESS &&
		     pfm->pfm_get_event_info(arg.idx, PFM_OS_NONE, &event) == PFM_SUCCESS &&
		     read_pmu(pfm, event.pmu, &pmu);
	*out = (struct pfm_encoding){ attr.type, attr.config, attr.config1 };
	return found;
}

// Intel names an offcore event by a request and a response; libpfm4 names the bits of each, and not
// alike for every CPU.
static const struct offcore_part {
	const char *intel, *bits;
} offcore_requests[] = {
	{ "demand_data_rd", "DMND_DATA_RD" },
	{ "demand_rfo", "DMND_RFO" },
	{ "all_data_rd", "DMND_DATA_RD:PF_DATA_RD:PF_LLC_DATA_RD" },
	{ "all_data_rd", "DMND_DATA_RD:PF_DATA_RD:PF_L3_DATA_RD" },
	{ "all_rfo", "DMND_RFO:PF_RFO:PF_L3_RFO" },
	{ "all_rfo", "DMND_RFO:PF_RFO:PF_LLC_RFO" },
	{ "all_requests", "ANY_REQUEST" },
}, offcore_responses[] = {
	{ "any_response", "ANY_RESPONSE" },
	{ "llc_hit.any_response", "L3_HIT:SNP_ANY" },
	{ "llc_miss.any_response", "L3_MISS:SNP_ANY" },
	{ "llc_miss.local_dram", "L3_MISS_LOCAL:SNP_MISS:SNP_NO_FWD" },
	{ "llc_miss.remote_dram", "L3_MISS_REMOTE:SNP_MISS:SNP_NO_FWD" },
};

static bool encode_offcore(const struct pfm *pfm, const char *parts, struct pfm_encoding *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(offcore_requests); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(offcore_responses); j++) {
			const struct offcore_part *request = &offcore_requests[i];
			const struct offcore_part *response = &offcore_responses[j];
			SCOPED(memory_release)
			char *intel = string_printf("%s.%s", request->intel, response->intel);
			SCOPED(memory_release)
			char *bits = string_printf("OFFCORE_RESPONSE_0:%s:%s", request->bits,
						   response->bits);
			if (strcasecmp(intel, parts) == 0 && encode_exactly(pfm, bits, out))
				return true;
		}
	}
	SCOPED(memory_release) char *as_given = string_printf("OFFCORE_RESPONSE_0.%s", parts);
	return encode_exactly(pfm, as_given, out);
}

struct error *pfm_encode(const char *name, bool *found, struct pfm_encoding *out)
{
	static const char offcore[] = "offcore_response.";
	struct pfm pfm;
	struct error *err = pfm_load(&pfm);
	*found = !err && (encode_exactly(&pfm, name, out) ||
			  (strncasecmp(name, offcore, strlen(offcore)) == 0 &&
			   encode_offcore(&pfm, name + strlen(offcore), out)));
	return err;
}

static void add_event(vendor_event_vector *events, const char *pmu, char *name,
		      const char *description)
{
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	vector_push(events, (struct vendor_event){
				    .name = name,
				    .description = string_copy(description ? description : ""),
				    .pmu = string_copy(pmu),
			    });
}

static void list_event(const struct pfm *pfm, const char *pmu, int index,
		       vendor_event_vector *events)
{
	pfm_event_info_t event = { .size = sizeof event };
	if (pfm->pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	size_t before = events->count;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof mask };
		if (pfm->pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			add_event(events, pmu, string_printf("%s.%s", event.name, mask.name),
				  mask.desc);
	}
	if (events->count == before)
		add_event(events, pmu, string_copy(event.name), event.desc);
}

struct error *pfm_list(vendor_event_vector *events)
{
	struct pfm pfm;
	struct error *err = pfm_load(&pfm);
	for (pfm_pmu_t id = 0; !err && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu;
		if (!read_pmu(&pfm, id, &pmu))
			continue;
		for (int index = pmu.first_event; index != -1;
		     index = pfm.pfm_get_event_next(index))
			list_event(&pfm, pmu.name, index, events);
	}
	return err;
}
