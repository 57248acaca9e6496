/* The commands that `wiresum` runs itself. */
#pragma once

int ws_show(int argc, char **argv);
int ws_top(int argc, char **argv);
int ws_graph(int argc, char **argv);
int ws_route(int argc, char **argv);
int ws_place(int argc, char **argv);
int ws_token(int argc, char **argv);
int ws_doctor(int argc, char **argv);
int ws_bench(int argc, char **argv);
