/* mpiexec: reads the command, starts its proxy, and says how the job ended. */
#include "launcher/interrupts.h"
#include "lib/os.h"
#include "pm/cause.h"
#include "ui/command/command.h"
#include "ui/control.h"
#include "ui/debugger.h"

int program_main(int argc, char **argv)
{
    alloc_init("mpiexec");
    struct plan plan = {0};
    struct error error;
    uint32_t status = 0;
    switch (command_read(argc, argv, &plan, &error)) {
    case COMMAND_BAD:
        os_complain("mpiexec: %s\n", error.text);
        status = EXIT_OUR_ERROR;
        break;
    case COMMAND_DONE:
        break;
    case COMMAND_RUN:
        interrupts_hold();
        plan.settings.hold_ranks = debugger_is_launching();
        status = control_run(&plan);
        debugger_free();
        break;
    }
    plan_free(&plan);
    return (int)status;
}
