#include "user/plan/program.h"

#include <coin/Clp_C_Interface.h>

#include "user/base/base.h"

int ws_program_add_row(struct ws_program *program, double least, double most)
{
	WS_APPEND(program->least, (int){ program->row_count }, least);
	WS_APPEND(program->most, program->row_count, most);
	return program->row_count - 1;
}

void ws_program_add_column(struct ws_program *program, double cost)
{
	WS_APPEND(program->starts, (int){ program->column_count }, program->entry_count);
	WS_APPEND(program->costs, program->column_count, cost);
}

void ws_program_add_entry(struct ws_program *program, int row, double factor)
{
	WS_APPEND(program->rows, (int){ program->entry_count }, row);
	WS_APPEND(program->factors, program->entry_count, factor);
}

static double *copy_of(const double *numbers, int count, double factor)
{
	double *copy = ws_zeros(count, sizeof(*copy));

	for (int i = 0; i < count; i++)
		copy[i] = factor * numbers[i];
	return copy;
}

bool ws_program_solve(struct ws_program *program)
{
	if (!program->column_count)
		return false;

	Clp_Simplex *model = Clp_newModel();

	WS_APPEND(program->starts, (int){ program->column_count }, program->entry_count);
	Clp_setLogLevel(model, 0);
	Clp_loadProblem(model, program->column_count, program->row_count, program->starts,
			program->rows, program->factors, NULL, NULL, program->costs, program->least,
			program->most);

	bool is_solved = !Clp_primal(model, 0);

	free(program->values);
	free(program->prices);
	program->values = copy_of(Clp_primalColumnSolution(model), program->column_count, 1);
	program->prices = copy_of(Clp_dualRowSolution(model), program->row_count, -1);
	Clp_deleteModel(model);
	return is_solved;
}

void ws_program_free(struct ws_program *program)
{
	free(program->least);
	free(program->most);
	free(program->costs);
	free(program->starts);
	free(program->rows);
	free(program->factors);
	free(program->values);
	free(program->prices);
	*program = (struct ws_program){};
}
