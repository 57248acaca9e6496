/* What the controller keeps over a restart: versioned JSON files, each replaced in one step. */
#pragma once

#include <jansson.h>

#define WS_DEFAULT_STATE "/var/lib/wiresum"

/* The caller then owns the content, which is NULL if there is no such file. */
int ws_store_read(const char *folder, const char *name, int version, json_t **content);
/* Takes the content, an object. On failure the file is as it was. */
int ws_store_write(const char *folder, const char *name, int version, json_t *content);
