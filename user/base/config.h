/* The WIRESUM_* settings: from the environment, or else from the site-wide file. */
#pragma once

#define WS_DEFAULT_CONFIG "/etc/wiresum/wiresum.conf"

/* Fails if the file is faulty. A process reads it once. */
int ws_config_check(void);
/* `name` starts with WIRESUM_. An empty variable hides the file's value. */
const char *ws_setting(const char *name, const char *otherwise);
