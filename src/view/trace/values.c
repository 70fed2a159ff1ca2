#include "view/trace/values.h"

#include <inttypes.h>
#include <sys/socket.h>

#include "base/text.h"
#include "capture/syscalls/call_object.h"
#include "view/text/put.h"

// A tracer sees these, and the program never does.
static const struct inner_error {
	uint32_t errnum;
	const char *name, *text;
} inner_errors[] = {
	{ 512, "ERESTARTSYS", "Interrupted by a signal; restarted if SA_RESTART is set" },
	{ 513, "ERESTARTNOINTR", "Interrupted by a signal; restarted" },
	{ 514, "ERESTARTNOHAND", "Interrupted by a signal; restarted if it has no handler" },
	{ 516, "ERESTART_RESTARTBLOCK", "Interrupted by a signal; resumed if it has no handler" },
};

static struct inner_error describe_error(uint32_t errnum)
{
	for (size_t i = 0; i < ARRAY_SIZE(inner_errors); i++)
		if (inner_errors[i].errnum == errnum)
			return inner_errors[i];
	return (struct inner_error){ errnum, strerrorname_np((int)errnum),
				     strerrordesc_np((int)errnum) ?: "Unknown error" };
}

void errno_put_name(struct buffer *out, uint32_t errnum)
{
	const char *name = errnum == UNKNOWN_ERRNO ? UNKNOWN_NAME : describe_error(errnum).name;
	if (name)
		buffer_put_text(out, name);
	else
		buffer_printf(out, "E%u", errnum);
}

void value_put_quoted(struct buffer *out, const void *bytes, size_t size)
{
	static const char escaped[] = "\"\\\n\r\t", letters[] = "\"\\nrt0";
	SCOPED(memory_release) char *copy = memcpy(memory_alloc(size + 1, 1), bytes, size);
	buffer_put_u8(out, '"');
	for (char *next = copy, *end = copy + size; next < end;) {
		char *stop = next + strcspn(next, escaped), special = *stop;
		*stop = '\0';
		text_put_printable(out, next);
		if (stop < end) {
			buffer_put_u8(out, '\\');
			buffer_put_u8(out, letters[strchr(escaped, special) - escaped]);
		}
		next = stop + 1;
	}
	buffer_put_u8(out, '"');
}

static bool names_bits(const struct named_value *named, uint64_t bits)
{
	return (bits & named->mask) == named->value;
}

bool value_is_shown(const struct parameter *parameter, uint64_t word)
{
	if (parameter_bits(parameter, word) || parameter->role == ROLE_DESCRIPTOR)
		return true;
	vector_for_each(named, &parameter->names)
		if (!named->value)
			return true;
	return false;
}

static void put_number(struct buffer *out, const struct parameter *parameter, uint64_t bits)
{
	unsigned unused = 64 - 8 * parameter->size;
	if (parameter->role == ROLE_OCTAL) {
		buffer_printf(out, "%#" PRIo64, bits);
	} else if (parameter->role != ROLE_NUMBER && parameter->role != ROLE_DESCRIPTOR && bits) {
		buffer_put_text(out, "0x");
		put_hex(out, bits, 0);
	} else if (parameter->is_signed) {
		put_signed(out, (int64_t)(bits << unused) >> unused, 0);
	} else {
		put_decimal(out, bits, 0);
	}
}

void value_put(struct buffer *out, const struct parameter *parameter, uint64_t word)
{
	uint64_t bits = parameter_bits(parameter, word), taken = 0;
	vector_for_each(named, &parameter->names) {
		if (!names_bits(named, bits) || taken & named->mask)
			continue;
		buffer_put_text(out, taken ? "|" : "");
		text_put_printable(out, named->name);
		taken |= named->mask;
	}
	if (!taken)
		put_number(out, parameter, bits);
	else if (bits & ~taken)
		buffer_printf(out, "|%#" PRIx64, bits & ~taken);
}

void value_put_label(struct buffer *out, size_t start, const char *name)
{
	buffer_put_text(out, out->size > start ? ", " : "");
	text_put_printable(out, name);
	buffer_put_text(out, ": ");
}

static size_t string_length(const uint8_t *bytes, size_t size)
{
	return strnlen((const char *)bytes, size);
}

static void put_file(struct buffer *out, const struct call_detail *detail)
{
	if (!detail->bytes)
		return;
	SCOPED(buffer_deinit) struct buffer room = { 0 };
	buffer_put_u8(out, '<');
	text_put_printable(out, call_object(detail, &room).name);
	buffer_put_u8(out, '>');
}

static void put_words(struct buffer *out, const struct call_detail *detail)
{
	buffer_put_u8(out, '[');
	for (size_t at = 0, length; at < detail->header.size; at += length + 1) {
		length = string_length(detail->bytes + at, detail->header.size - at);
		buffer_put_text(out, at ? ", " : "");
		value_put_quoted(out, detail->bytes + at, length);
	}
	buffer_put_text(out, detail->header.is_cut ? "...]" : "]");
}

// A small struct is shown whole, as in { tv_sec: 0, tv_nsec: 0 }.
static void put_struct(struct buffer *out, const struct parameter *parameter, struct cursor bytes)
{
	enum { SMALL_STRUCT = 4 };
	buffer_put_text(out, "{ ");
	size_t start = out->size;
	vector_for_each(member, &parameter->members) {
		uint64_t word = tracepoint_number(
			bytes, &(struct tracepoint_field){ .offset = member->offset,
							   .size = member->size });
		if (parameter->members.count > SMALL_STRUCT && !value_is_shown(member, word))
			continue;
		value_put_label(out, start, member->name);
		value_put(out, member, word);
	}
	buffer_put_text(out, out->size > start ? " }" : "}");
}

static void put_address(struct buffer *out, struct cursor bytes)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	uint16_t family = cursor_u16(&(struct cursor){ bytes.next, bytes.left });
	if (socket_address_put(&name, bytes.next, bytes.left))
		text_put_printable(out, buffer_text(&name));
	else if (family == AF_UNIX || family == AF_NETLINK)
		buffer_printf(out, "{ family: %s }", family == AF_UNIX ? "UNIX" : "NETLINK");
	else
		buffer_printf(out, "{ family: %u }", family);
}

static void put_pointee(struct buffer *out, const struct parameter *parameter,
			const struct call_detail *detail)
{
	struct cursor bytes = cursor_make(detail->bytes, detail->header.size, false);
	switch (parameter->role) {
	case ROLE_WORDS:
		put_words(out, detail);
		return;
	case ROLE_ADDRESS:
	case ROLE_RECEIVED_ADDRESS:
		put_address(out, bytes);
		return;
	case ROLE_STRUCT:
	case ROLE_GROWING_STRUCT:
		put_struct(out, parameter, bytes);
		return;
	case ROLE_DESCRIPTOR_PAIR:
		buffer_printf(out, "[%d, ", (int32_t)cursor_u32(&bytes));
		buffer_printf(out, "%d]", (int32_t)cursor_u32(&bytes));
		return;
	case ROLE_SENT:
	case ROLE_RECEIVED:
		break;
	default:
		bytes.left = string_length(bytes.next, bytes.left);
	}
	value_put_quoted(out, bytes.next, bytes.left);
	buffer_put_text(out, detail->header.is_cut ? "..." : "");
}

static unsigned unused_arguments(const struct traced_call *call)
{
	const parameter_vector *parameters = &call->signature->parameters;
	unsigned unused = 0;
	for (size_t i = 0; i < parameters->count; i++)
		vector_for_each(named, &parameters->items[i].names)
			if (names_bits(named, call->arguments[i]))
				unused |= named->unused_arguments;
	return unused;
}

void values_put_arguments(struct buffer *out, const struct traced_call *call)
{
	const struct signature *signature = call->signature;
	size_t start = out->size;
	for (size_t i = 0; !signature->is_described && i < CALL_ARGUMENTS; i++)
		buffer_printf(out, "%s%#" PRIx64, i ? ", " : "", call->arguments[i]);
	unsigned unused = unused_arguments(call);
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct parameter *parameter = &signature->parameters.items[i];
		if (unused >> i & 1 || !value_is_shown(parameter, call->arguments[i]))
			continue;
		value_put_label(out, start, parameter->name);
		struct call_detail detail = call_detail_of_argument(traced_call_details(call), i);
		if (detail.bytes && parameter->role != ROLE_DESCRIPTOR) {
			put_pointee(out, parameter, &detail);
		} else {
			value_put(out, parameter, call->arguments[i]);
			put_file(out, &detail);
		}
	}
}

void values_put_result(struct buffer *out, const struct traced_call *call)
{
	uint32_t errnum = call_errnum(call->result);
	if (errnum) {
		buffer_put_text(out, "-1 ");
		errno_put_name(out, errnum);
		buffer_printf(out, " (%s)", describe_error(errnum).text);
	} else if (call->signature->result == RESULT_ADDRESS) {
		buffer_printf(out, "%#" PRIx64, (uint64_t)call->result);
	} else {
		put_signed(out, call->result, 0);
	}
	if (call->signature->result == RESULT_ACCEPTED) {
		struct call_detail peer =
			call_detail_of_argument(traced_call_details(call), CALL_RESULT);
		put_file(out, &peer);
	}
}
