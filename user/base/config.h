/* The WIRESUM_* settings: from the environment, or else from the site-wide file. */
#pragma once

#define WS_DEFAULT_CONFIG "/etc/wiresum/wiresum.conf"

/* Takes a file's settings. The next two do that, once, for the site's. */
int ws_config_read(const char *path);
/* Fails if the file is faulty. */
int ws_config_check(void);
/* `name` starts with WIRESUM_. An empty variable hides the file's value. */
const char *ws_setting(const char *name, const char *otherwise);
