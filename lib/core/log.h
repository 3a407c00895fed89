/* What the library and the command need beyond <pixmill/log.h>. */
#ifndef PX_CORE_LOG_H
#define PX_CORE_LOG_H

#include <pixmill/log.h>

/* For messages that are costly to make. */
bool px_log_wanted(const char *channel, px_log_level level);

/* Makes the routes of a list like "info,compile=debug:steps.log". */
px_status px_log_configure(const char *list, px_error *err);

#endif
