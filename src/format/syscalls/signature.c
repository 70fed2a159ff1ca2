#include "format/syscalls/signature.h"

#include <inttypes.h>

void parameter_deinit(struct parameter *parameter)
{
	free(parameter->name);
	vector_for_each(named, &parameter->names)
		free(named->name);
	vector_deinit(&parameter->names);
	vector_for_each(member, &parameter->members)
		parameter_deinit(member);
	vector_deinit(&parameter->members);
}

void signature_destroy(struct signature *signature)
{
	if (!signature)
		return;
	vector_for_each(parameter, &signature->parameters)
		parameter_deinit(parameter);
	vector_deinit(&signature->parameters);
	free(signature->name);
	free(signature);
}

struct signature *signature_make_up(int64_t number)
{
	struct signature *signature = NEW(struct signature);
	signature->number = number;
	signature->name = number >> 32 == CALL_IS_32_BIT >> 32 ?
				  string_printf("syscall32_%" PRIu32, (uint32_t)number) :
				  string_printf("syscall_%" PRId64, number);
	return signature;
}

static void encode_parameters(const parameter_vector *parameters, struct buffer *out)
{
	buffer_put_uleb(out, parameters->count);
	vector_for_each(parameter, parameters) {
		buffer_put_string(out, parameter->name);
		buffer_put_u8(out, parameter->role);
		buffer_put_u8(out, parameter->size);
		buffer_put_u8(out, parameter->is_signed);
		buffer_put_u16(out, parameter->offset);
		buffer_put_uleb(out, parameter->names.count);
		vector_for_each(named, &parameter->names) {
			buffer_put_string(out, named->name);
			buffer_put_uleb(out, named->mask);
			buffer_put_uleb(out, named->value);
			buffer_put_u8(out, named->unused_arguments);
		}
		encode_parameters(&parameter->members, out);
	}
}

void signature_encode(const struct signature *signature, struct buffer *out)
{
	size_t start = record_begin(out, RECORD_SYSCALL, 0);
	buffer_put_u64(out, (uint64_t)signature->number);
	buffer_put_string(out, signature->name);
	buffer_put_u8(out, signature->is_described);
	buffer_put_u8(out, signature->result);
	encode_parameters(&signature->parameters, out);
	record_end(out, start);
}

static void decode_names(struct cursor *body, struct parameter *out)
{
	for (uint64_t left = cursor_uleb(body); left && !body->failed; left--) {
		struct named_value *named = vector_add(&out->names);
		named->name = string_copy(cursor_string(body));
		named->mask = cursor_uleb(body);
		named->value = cursor_uleb(body);
		named->unused_arguments = cursor_u8(body);
	}
}

// Members have none of their own.
static void decode_parameters(struct cursor *body, unsigned depth, parameter_vector *out)
{
	uint64_t count = cursor_uleb(body);
	body->failed |= (depth == 0 && count > CALL_ARGUMENTS) || (depth > 1 && count);
	while (out->count < count && !body->failed) {
		struct parameter *parameter = vector_add(out);
		parameter->name = string_copy(cursor_string(body));
		parameter->role = cursor_u8(body);
		parameter->size = cursor_u8(body);
		parameter->is_signed = cursor_u8(body);
		parameter->offset = cursor_u16(body);
		body->failed |= !parameter->size || parameter->size > sizeof(uint64_t);
		decode_names(body, parameter);
		decode_parameters(body, depth + 1, &parameter->members);
	}
}

struct signature *signature_decode(const struct record *record)
{
	struct cursor body = record_cursor(record);
	SCOPED(signature_release) struct signature *signature = NEW(struct signature);
	signature->number = (int64_t)cursor_u64(&body);
	signature->name = string_copy(cursor_string(&body));
	signature->is_described = cursor_u8(&body);
	signature->result = cursor_u8(&body);
	decode_parameters(&body, 0, &signature->parameters);
	return body.failed ? NULL : TAKE(signature);
}
