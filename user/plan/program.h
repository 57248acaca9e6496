/* A linear program, by columns, that CLP minimises over variables of 0 or more. */
#pragma once

#include <stdbool.h>

/* It starts as zeros. */
struct ws_program {
	int row_count;
	int column_count;
	int entry_count;
	double *least; /* by row */
	double *most;
	double *costs; /* by column */
	int *starts;
	int *rows; /* by entry */
	double *factors;

	double *values; /* by column, once it is solved */
	double *prices; /* by row: what one more of it would save */
};

/* Returns its number. */
int ws_program_add_row(struct ws_program *program, double least, double most);
void ws_program_add_column(struct ws_program *program, double cost);
/* To the last column. */
void ws_program_add_entry(struct ws_program *program, int row, double factor);
/* Returns whether it has an optimum. Rows and columns may be added afterwards. */
bool ws_program_solve(struct ws_program *program);
void ws_program_free(struct ws_program *program);
