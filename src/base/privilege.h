#pragma once

#include "base/error.h"

/* Gives up every capability, for good. Root becomes the owner of the file, to be able to read it.
 */
MUST_CHECK struct error *drop_privilege_for(const char *path);
