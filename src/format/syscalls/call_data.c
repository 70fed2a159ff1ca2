#include "format/syscalls/call_data.h"

struct call_edge call_edge_of(const struct event_desc *event)
{
	bool is_entry = event_is_tracepoint(event, "raw_syscalls", "sys_enter");
	if (!is_entry && !event_is_tracepoint(event, "raw_syscalls", "sys_exit"))
		return (struct call_edge){ EDGE_NONE };
	return (struct call_edge){ is_entry ? EDGE_ENTRY : EDGE_EXIT,
				   tracepoint_find_field(event, "id"),
				   tracepoint_find_field(event, is_entry ? "args" : "ret") };
}

static int64_t read_long(struct cursor raw, const struct tracepoint_field *field)
{
	uint64_t value = tracepoint_number(raw, field);
	return field->size == sizeof(int32_t) ? (int32_t)value : (int64_t)value;
}

bool call_data_decode(const struct call_edge *edge, struct cursor raw, struct call_data *out)
{
	*out = (struct call_data){ .number = read_long(raw, &edge->number), .details = raw };
	cursor_take(&out->details, edge->values.offset, 1);
	struct cursor values = cursor_split(&out->details, edge->values.size);
	if (edge->kind == EDGE_EXIT)
		out->result = read_long(raw, &edge->values);
	bool is_wide = edge->values.size >= sizeof out->arguments;
	for (size_t i = 0; edge->kind == EDGE_ENTRY && i < CALL_ARGUMENTS; i++)
		out->arguments[i] = is_wide ? cursor_u64(&values) : cursor_u32(&values);
	return edge->number.size && edge->values.size && !values.failed;
}

bool call_detail_next(struct cursor *details, struct call_detail *out)
{
	cursor_read(details, &out->header, sizeof out->header);
	out->bytes = cursor_take(details, detail_room(out->header.size) - sizeof out->header, 1);
	return out->bytes && out->header.mark == DETAIL_MARK;
}

struct call_detail call_detail_of_kind(struct cursor details, enum detail_kind kind)
{
	for (struct call_detail detail; call_detail_next(&details, &detail);)
		if (detail.header.kind == kind)
			return detail;
	return (struct call_detail){ 0 };
}

struct call_detail call_detail_of_argument(struct cursor details, unsigned argument)
{
	for (struct call_detail detail; call_detail_next(&details, &detail);)
		if (detail.header.kind <= DETAIL_FILE && detail.header.argument == argument)
			return detail;
	return (struct call_detail){ 0 };
}

struct call_detail call_detail_of_object(struct cursor details)
{
	struct call_detail address = call_detail_of_kind(details, DETAIL_ADDRESS);
	if (address.bytes)
		return address;
	struct call_detail path = call_detail_of_kind(details, DETAIL_PATH);
	if (!path.bytes || !path.header.size || !path.bytes[0])
		return call_detail_of_kind(details, DETAIL_FILE);
	struct call_detail opened = call_detail_of_argument(details, CALL_RESULT);
	return opened.bytes ? opened : path;
}
