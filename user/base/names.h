/* The words for types, ops and paths, in messages and on the command line. */
#pragma once

#include "maps/wire.h"

static const char *const ws_type_names[WS_TYPES] = {
	"float32", "float64", "float16", "bfloat16", "int8",  "uint8",
	"int16",   "uint16",  "int32",	 "uint32",   "int64", "uint64",
};

static const char *const ws_op_names[WS_OPS] = { "sum", "avg", "min", "max",
						 "and", "or",  "xor", "barrier" };

static const char *const ws_path_names[] = { "alone", "xdp", "hosts", "agent" };
