/* Who we are, for keeping other users out. */
#pragma once

#include "lib/windows/win32.h"

/* For an object that only our user may open. It lasts as long as the process. */
SECURITY_ATTRIBUTES *user_only(struct error *error);

/* Both are false where it cannot be told. */
bool token_is_ours(HANDLE token);
bool process_is_ours(DWORD pid);
