/* `rankscope recover` and `rankscope spools`. */
#ifndef RS_RECOVER_H
#define RS_RECOVER_H

/* Serves both: argv[0] says which. It does not return. */
int rs_command_recover(int argc, char **argv);

#endif
