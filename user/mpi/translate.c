#include "maps/wire.h"
#include "user/base/base.h"
#include "user/mpi/shim.h"

enum kind { REAL, COMPLEX, SIGNED, UNSIGNED, BITS };

/* Sizes come from MPI, since Fortran's depend on the compiler. The commonest are first. */
static struct known_type {
	MPI_Datatype datatype;
	enum kind kind;
	int bytes;
} types[] = {
	{ MPI_DOUBLE, REAL, 0 },
	{ MPI_FLOAT, REAL, 0 },
	{ MPI_DOUBLE_PRECISION, REAL, 0 },
	{ MPI_REAL, REAL, 0 },
	{ MPI_INT, SIGNED, 0 },
	{ MPI_INTEGER, SIGNED, 0 },
	{ MPI_LONG, SIGNED, 0 },
	{ MPI_LONG_LONG, SIGNED, 0 },
	{ MPI_SHORT, SIGNED, 0 },
	{ MPI_SIGNED_CHAR, SIGNED, 0 },
	{ MPI_INT8_T, SIGNED, 0 },
	{ MPI_INT16_T, SIGNED, 0 },
	{ MPI_INT32_T, SIGNED, 0 },
	{ MPI_INT64_T, SIGNED, 0 },
	{ MPI_AINT, SIGNED, 0 },
	{ MPI_OFFSET, SIGNED, 0 },
	{ MPI_COUNT, SIGNED, 0 },
	{ MPI_UNSIGNED, UNSIGNED, 0 },
	{ MPI_UNSIGNED_LONG, UNSIGNED, 0 },
	{ MPI_UNSIGNED_LONG_LONG, UNSIGNED, 0 },
	{ MPI_UNSIGNED_SHORT, UNSIGNED, 0 },
	{ MPI_UNSIGNED_CHAR, UNSIGNED, 0 },
	{ MPI_UINT8_T, UNSIGNED, 0 },
	{ MPI_UINT16_T, UNSIGNED, 0 },
	{ MPI_UINT32_T, UNSIGNED, 0 },
	{ MPI_UINT64_T, UNSIGNED, 0 },
	{ MPI_C_FLOAT_COMPLEX, COMPLEX, 0 },
	{ MPI_C_DOUBLE_COMPLEX, COMPLEX, 0 },
	{ MPI_CXX_FLOAT_COMPLEX, COMPLEX, 0 },
	{ MPI_CXX_DOUBLE_COMPLEX, COMPLEX, 0 },
	{ MPI_COMPLEX, COMPLEX, 0 },
	{ MPI_DOUBLE_COMPLEX, COMPLEX, 0 },
	{ MPI_BYTE, BITS, 0 },
#ifdef MPI_INTEGER8
	{ MPI_INTEGER1, SIGNED, 0 },
	{ MPI_INTEGER2, SIGNED, 0 },
	{ MPI_INTEGER4, SIGNED, 0 },
	{ MPI_INTEGER8, SIGNED, 0 },
#endif
#ifdef MPI_REAL8
	{ MPI_REAL4, REAL, 0 },
	{ MPI_REAL8, REAL, 0 },
#endif
#ifdef MPI_COMPLEX16
	{ MPI_COMPLEX8, COMPLEX, 0 },
	{ MPI_COMPLEX16, COMPLEX, 0 },
#endif
};

void ws_mpi_types_start(void)
{
	for (struct known_type *one = types; one < types + WS_COUNT_OF(types); one++) {
		if (one->datatype != MPI_DATATYPE_NULL)
			PMPI_Type_size(one->datatype, &one->bytes);
	}
}

/* WS_TYPES for one that we lack. A complex number is two reals. */
static enum ws_type our_type(const struct known_type *known)
{
	int bytes = known->kind == COMPLEX ? known->bytes / 2 : known->bytes;

	if (known->kind <= COMPLEX && bytes == 4)
		return WS_FLOAT32;
	if (known->kind <= COMPLEX)
		return bytes == 8 ? WS_FLOAT64 : WS_TYPES;
	if (!bytes || bytes > 8)
		return WS_TYPES;
	return WS_INT8 + 2 * __builtin_ctz(bytes) + (known->kind != SIGNED);
}

static enum ws_op our_op(MPI_Op op)
{
	static const struct {
		MPI_Op theirs;
		enum ws_op ours;
	} ops[] = { { MPI_SUM, WS_SUM },  { MPI_MAX, WS_MAX }, { MPI_MIN, WS_MIN },
		    { MPI_BAND, WS_AND }, { MPI_BOR, WS_OR },  { MPI_BXOR, WS_XOR } };

	for (size_t i = 0; i < WS_COUNT_OF(ops); i++) {
		if (ops[i].theirs == op)
			return ops[i].ours;
	}
	return WS_OPS;
}

struct ws_mpi_call ws_mpi_describe(const void *input, void *output, size_t count,
				   MPI_Datatype datatype, MPI_Op op)
{
	const struct known_type *known = types;

	while (known < types + WS_COUNT_OF(types) && known->datatype != datatype)
		known++;
	if (known == types + WS_COUNT_OF(types))
		return (struct ws_mpi_call){ .op = WS_NOT_OURS };

	struct ws_mpi_call call = { .type = our_type(known),
				    .op = our_op(op),
				    .count = known->kind == COMPLEX ? 2 * count : count,
				    .bytes = count * known->bytes,
				    .input = input == MPI_IN_PLACE ? output : input,
				    .output = output };

	if (!ws_op_fits_type(call.op, call.type) || (known->kind == COMPLEX && call.op != WS_SUM) ||
	    (known->kind == BITS && call.op < WS_AND))
		return (struct ws_mpi_call){ .op = WS_NOT_OURS };
	return call;
}
