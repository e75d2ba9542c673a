// SPDX-License-Identifier: GPL-2.0
/*
 * clang leaves it to a function's caller to extend the result, so the bits of r0
 * above the return type hold anything. Only BTF tells what that type was.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "result.h"

/* Without its typedefs and qualifiers. NULL if it is void or unknown. */
static const struct btf_type *return_type(const struct btf *btf, const char *function)
{
	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	const struct btf_type *prototype;

	if (id < 0)
		return NULL;
	prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	if (!prototype || !btf_is_func_proto(prototype))
		return NULL;
	id = btf__resolve_type(btf, prototype->type);
	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

static u8 narrow_bits(const struct btf_type *type)
{
	if (!type || !(btf_is_int(type) || btf_is_any_enum(type)) || type->size >= sizeof(u64))
		return 0;
	return btf_is_int(type) && btf_int_encoding(type) & BTF_INT_BOOL ? 1 : 8 * type->size;
}

int pju_read_result_type(const u8 *bytes, size_t size, struct pju_program *program)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = btf__new(bytes, size);

	libbpf_set_print(print);
	if (!btf)
		return pju_fail(errno, "its BTF is damaged, or too new for this libbpf: %m");
	program->result_bits = narrow_bits(return_type(btf, program->function));
	btf__free(btf);
	return 0;
}
