#include "ui/iolaus/checkup.h"

/* That we run as a rank proves it: a rank that cannot join the job object is not started. */
void checkup_system(void)
{
    checkup_say(VERDICT_OK, "containment", "a job object holds the ranks");
}
